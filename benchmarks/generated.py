"""Generated C++ beside a Session on one thread: speed, size, start-up and the cost of building."""

import ctypes
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import oarlock
from benchmarks import assets
from benchmarks.workloads import Workload

# The first is built from nothing. The others take from ccache the kernels that they share.
MODELS = ["resnet50_pir", "ppocr_cls", "ppocrv4_rec", "mobilenet_v2_pir", "bert_encoder_pir"]
SECONDS_OF_RUNS = 1.5
STARTS = 15


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def run(*command: str | Path, **environment: str) -> int:
    """Gives the peak KiB of the largest process that the command started."""
    process = subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode != 0:
        raise assets.Failure(f"{' '.join(map(str, command))} failed")
    return usage.ru_maxrss


def build(folder: Path, from_nothing: bool) -> dict[str, float]:
    start = time.perf_counter()
    launcher = "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"
    run("cmake", "-S", folder / "project", "-B", folder / "build", "-G", "Ninja", launcher)
    cache = {"CCACHE_BASEDIR": str(folder)} | ({"CCACHE_RECACHE": "1"} if from_nothing else {})
    jobs = len(os.sched_getaffinity(0))
    peak = run("cmake", "--build", folder / "build", "-j", str(jobs), **cache)
    cost = {"build_s": time.perf_counter() - start, "build_mib": peak / 1024}
    return cost if from_nothing else {}


def load(folder: Path, inputs: list[Any], outputs: list[Any]) -> Callable[[], object]:
    """The model as a function of this process, so that its runs can take turns with a session's."""
    archive, shared = folder / "build/libnet_model.a", folder / "net.so"
    run("g++", "-shared", "-Wl,-u,net_model_create", archive, "-o", shared)
    library = ctypes.CDLL(str(shared))
    library.net_model_create.restype = ctypes.c_void_p
    model = ctypes.c_void_p(library.net_model_create(None))
    arrays = [ctypes.c_void_p(array.ctypes.data) for array in inputs + outputs]
    return lambda: library.net_model_run(model, *arrays, 0)


def first_result_ms(folder: Path, inputs: list[Any], output_count: int) -> float:
    """The sample program from start to exit, with its files."""
    files = [folder / f"{index}.npy" for index in range(len(inputs) + output_count)]
    for file, array in zip(files, inputs):
        np.save(file, array)
    command = [folder / "build/net_main", *files]
    times = [seconds_of(lambda: subprocess.run(command, check=True)) for _ in range(STARTS)]
    return 1000 * statistics.median(times)


def measure(model: str) -> dict[str, float]:
    source = assets.ROOT / "build/models" / model
    inputs = dict(np.load(assets.CORPUS / model / "case0_inputs.npz"))
    arrays = [np.ascontiguousarray(array) for array in inputs.values()]
    session = oarlock.Session(source, threads=1)
    outputs = [np.zeros_like(array) for array in session.run(inputs).values()]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        oarlock.codegen(source, folder / "project", name="net", inputs=inputs)
        result = build(folder, from_nothing=model == MODELS[0])
        engines = {
            "generated_ms": load(folder, arrays, outputs),
            "session_ms": lambda: session.run(arrays),
        }
        times: dict[str, list[float]] = {engine: [] for engine in engines}
        end = time.monotonic() + SECONDS_OF_RUNS
        while time.monotonic() < end:
            for engine, action in engines.items():
                times[engine] += [seconds_of(action) for _ in range(5)]
        np.savez(folder / "got.npz", *outputs)
        wanted = assets.CORPUS / model / "case0_outputs.npz"
        if not assets.outputs_match(Workload(model, model, ()), folder / "got.npz", wanted):
            raise assets.Failure(f"generated code gives a wrong result on {model}")
        run("strip", folder / "build/net_main")
        weights = (folder / "project/data/net_model_weights.bin").stat().st_size
        return result | {
            **{engine: 1000 * statistics.median(each) for engine, each in times.items()},
            "code_kib": ((folder / "build/net_main").stat().st_size - weights) / 1024,
            "first_result_ms": first_result_ms(folder, arrays, len(outputs)),
        }
