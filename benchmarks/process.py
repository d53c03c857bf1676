"""Starts an engine's process and talks to it."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import assets
from benchmarks.assets import ENVIRONMENTS, ROOT, Failure
from benchmarks.workloads import Workload


@dataclass(frozen=True)
class Engine:
    title: str
    environment: Path
    package: str


ENGINES = {
    "oarlock": Engine("oarlock", ROOT / ".venv", "oarlock"),
    "onednn": Engine("oarlock on oneDNN", ROOT / ".venv", "oarlock"),
    "paddle": Engine("Paddle", ENVIRONMENTS / "paddle-3.2.2", "paddlepaddle"),
    "onnxruntime": Engine("ONNX Runtime", ENVIRONMENTS / "peers", "onnxruntime"),
    "openvino": Engine("OpenVINO", ENVIRONMENTS / "peers", "openvino"),
}
JUDGE = "plain_paddle"

VARIABLES = {
    # OpenVINO and ONNX Runtime report their use unless told not to.
    "CI": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    # NumPy's own threads spin after import, on the cores that the engine needs.
    "OPENBLAS_NUM_THREADS": "1",
    # Imports are timed with cached bytecode, as installed packages have it.
    "PYTHONDONTWRITEBYTECODE": "",
}


def environment_of(engine: str, avx2: bool) -> dict[str, str]:
    variables = os.environ | VARIABLES
    if avx2:
        variables |= {
            "OARLOCK_MAX_ISA": "avx2",
            "ONEDNN_MAX_CPU_ISA": "AVX2",
            "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        }
    if avx2 and engine in ("onnxruntime", "openvino"):
        variables["LD_PRELOAD"] = str(assets.compiled("hide_avx512.c", "-shared", "-fPIC"))
    return variables


def describe(workload: Workload, engine: str, threads: int | None) -> dict[str, Any]:
    graph, parameters = assets.model_files(workload)
    names = [entry["name"] for entry in assets.manifest(workload)["cases"][0]["inputs"]]
    needs_onnx = engine in ("onnxruntime", "openvino")
    is_fixed = len(workload.shapes) == 1
    settings = {
        "graph": str(graph),
        "parameters": str(parameters),
        "onnx": str(assets.onnx_file(workload)) if needs_onnx else "",
        "threads": threads,
        "fixed_shapes": dict.fromkeys(names, workload.shapes[0]) if is_fixed else None,
    }
    pool_file = str(assets.input_pool(workload))
    return {"pool_file": pool_file, "shapes": workload.shapes, "settings": settings}


class Process:
    """An engine with models loaded. It is stopped between calls, so its threads cannot spin."""

    def __init__(
        self,
        engine: str,
        workloads: list[Workload],
        threads: int | None,
        avx2: bool = False,
        models: list[dict[str, Any]] | None = None,
    ) -> None:
        """`models` stands in for the corpus's files, as `describe` gives them."""
        self.engine, self.workloads = engine, workloads
        models = models or [describe(workload, engine, threads) for workload in workloads]
        self.folder = Path(tempfile.mkdtemp(prefix="oarlock-bench-"))
        self.output_files = [self.folder / f"{index}.npz" for index in range(len(workloads))]
        environment = ENGINES["paddle" if engine == JUDGE else engine].environment
        with open(self.folder / "log", "w") as log:
            self.child = subprocess.Popen(
                [environment / "bin/python", "-m", "benchmarks.worker"],
                cwd=ROOT,
                env=environment_of(engine, avx2),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.write({"engine": engine, "models": models})

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *exception: object) -> None:
        self.child.kill()
        self.child.communicate()
        shutil.rmtree(self.folder)

    def write(self, message: object) -> None:
        print(json.dumps(message), file=self.child.stdin, flush=True)

    def send(self, method: str, *arguments: object) -> None:
        self.child.send_signal(signal.SIGCONT)
        self.write([method, *arguments])

    def receive(self) -> Any:
        assert self.child.stdout
        answer = self.child.stdout.readline()
        if not answer:
            log = (self.folder / "log").read_text(errors="replace")[-2000:]
            names = ", ".join(workload.name for workload in self.workloads)
            raise Failure(f"{self.engine} failed on {names}\n{log}")
        self.child.send_signal(signal.SIGSTOP)
        return json.loads(answer)

    def call(self, method: str, *arguments: object) -> Any:
        self.send(method, *arguments)
        return self.receive()

    def start(self) -> float:
        """Gives the seconds from importing the engine to its first outputs."""
        return float(self.call("start", list(map(str, self.output_files))))

    def check_outputs(self) -> None:
        for workload, file in zip(self.workloads, self.output_files):
            if not assets.outputs_match(workload, file, expected_outputs(workload)):
                raise Failure(f"{self.engine} gives a wrong result on {workload.name}")


def expected_outputs(workload: Workload) -> Path:
    def make(path: Path) -> None:
        with Process(JUDGE, [workload], None) as judge:
            judge.start()
            shutil.copyfile(judge.output_files[0], path)

    return assets.cached(f"{assets.input_key(workload)}-outputs.npz", make)
