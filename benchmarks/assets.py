"""The files that a workload needs, made once and kept under build/."""

import functools
import hashlib
import json
import math
import runpy
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workloads import Workload

ROOT = Path(__file__).resolve().parents[1]
CORPUS = ROOT.parent / "shared/models"
CACHE = ROOT / "build/bench"
ENVIRONMENTS = ROOT / "build/envs"


class Failure(Exception):
    """An engine could not run a workload, or gave a wrong result."""


def cached(name: str, make: Callable[[Path], object]) -> Path:
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f"unfinished-{name}")
        make(unfinished)
        unfinished.rename(path)
    return path


@functools.cache
def compiled(source: str, *flags: str) -> Path:
    """One of the C files beside this one. Each run builds it, as flags may suit one machine."""
    CACHE.mkdir(parents=True, exist_ok=True)
    binary = CACHE / Path(source).stem
    subprocess.run(["gcc", "-O2", *flags, ROOT / "benchmarks" / source, "-o", binary], check=True)
    return binary


def manifest(workload: Workload) -> Any:
    return json.loads((CORPUS / workload.model / "manifest.json").read_text())


def model_files(workload: Workload) -> tuple[Path, Path]:
    """The graph and the parameters."""
    folder, files = ROOT / "build/models" / workload.model, manifest(workload)["files"]
    return folder / files["graph"], folder / files["params"]


def onnx_file(workload: Workload) -> Path:
    graph, parameters = model_files(workload)
    converter = "onnx-from-pir" if graph.suffix == ".json" else "onnx-from-legacy"

    def convert(path: Path) -> None:
        code = (
            "import sys, paddle2onnx; paddle2onnx.export(*sys.argv[1:], opset_version=17"
            # The default asks pip for an optimiser while it runs.
            + (", optimize_tool=None)" if converter == "onnx-from-pir" else ")")
        )
        python = ENVIRONMENTS / converter / "bin/python"
        result = subprocess.run([python, "-c", code, graph, parameters, path], capture_output=True)
        if result.returncode != 0:
            raise Failure(f"paddle2onnx failed on {graph}:\n{result.stderr.decode()}")

    return cached(f"{workload.model}.onnx", convert)


def input_key(workload: Workload) -> str:
    return f"{workload.model}-{hashlib.sha256(repr(workload.shapes).encode()).hexdigest()[:8]}"


def input_pool(workload: Workload) -> Path:
    """Values enough for the largest input: the corpus's, tiled to the first shape and repeated."""
    first_case = CORPUS / workload.model / "case0_inputs.npz"
    if not workload.shapes:
        return first_case

    def make(path: Path) -> None:
        pool: dict[str, Any] = {}
        for name, array in np.load(first_case).items():
            positions = [np.arange(new) % old for new, old in zip(workload.shapes[0], array.shape)]
            pool[name] = np.resize(array[np.ix_(*positions)], max(map(math.prod, workload.shapes)))
        np.savez(path, **pool)

    return cached(f"{input_key(workload)}-inputs.npz", make)


def outputs_match(workload: Workload, got_file: Path, want_file: Path) -> bool:
    """Applies the corpus's comparison rule, with the tolerances of the model's first case."""
    passes = runpy.run_path(str(CORPUS / "compare.py"))["passes"]
    got, want = list(np.load(got_file).values()), list(np.load(want_file).values())
    rules = manifest(workload)["cases"][0]["outputs"]
    return len(got) == len(want) and all(map(passes, got, want, rules))
