"""Models that come as ONNX files: PP-OCR beside its Paddle files, and MiniLM beside the peers."""

import dataclasses
import statistics
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import assets
from benchmarks.engines import Settings
from benchmarks.latency import TURN_SECONDS
from benchmarks.process import Process, describe
from benchmarks.workloads import WORKLOADS, Workload

THREADS = 2
OCR_MODELS = ["ppocrv4_det", "ppocrv4_rec", "ppocr_cls", "ppocrv5_mobile_det", "ppocrv5_mobile_rec"]
MINILM = "hf://Xenova/all-MiniLM-L6-v2"
MINILM_SHAPES = [(1, 32), (16, 128)]
MINILM_TOLERANCE = 1e-4


def take_turns(processes: dict[str, Process], rounds: int) -> dict[str, Any]:
    results: dict[str, Any] = {name: {"round_ms": []} for name in processes}
    for _ in range(rounds):
        for name, process in processes.items():
            seconds = statistics.median(process.call("passes", TURN_SECONDS))
            results[name]["round_ms"].append(1e3 * seconds)
    return results


def measure_ocr(name: str, rounds: int) -> dict[str, Any]:
    workload = WORKLOADS[name]
    with ExitStack() as stack:
        processes = {}
        for source in ("paddle", "onnx"):
            model = describe(workload, "oarlock", THREADS)
            if source == "onnx":
                model["settings"]["graph"] = str(assets.onnx_file(workload))
            process = stack.enter_context(Process("oarlock", [workload], THREADS, models=[model]))
            process.start()
            process.check_outputs()
            processes[source] = process
        return take_turns(processes, rounds)


def minilm_model(shape: tuple[int, int]) -> dict[str, Any]:
    from oarlock import Error, _hub

    try:
        file = str(_hub.fetch(MINILM))
    except Error as error:
        raise assets.Failure(str(error)) from error

    def make_pool(path: Path) -> None:
        tokens = np.random.default_rng(0).integers(1000, 20000, max(map(np.prod, MINILM_SHAPES)))
        ones = np.ones_like(tokens)
        np.savez(path, input_ids=tokens, attention_mask=ones, token_type_ids=0 * ones)

    pool = assets.cached("minilm-inputs.npz", make_pool)
    settings = Settings(file, "", file, THREADS, {name: list(shape) for name in np.load(pool)})
    return {"pool_file": str(pool), "shapes": [shape], "settings": dataclasses.asdict(settings)}


def measure_minilm(shape: tuple[int, int], engines: list[str], rounds: int) -> dict[str, Any]:
    """ONNX Runtime judges the outputs."""
    workload, model = Workload("MiniLM", MINILM, (shape,)), minilm_model(shape)
    with ExitStack() as stack:
        processes, outputs = {}, {}
        for engine in engines:
            process = stack.enter_context(Process(engine, [workload], THREADS, models=[model]))
            process.start()
            processes[engine] = process
            (outputs[engine],) = np.load(process.output_files[0]).values()
        for engine, output in outputs.items():
            if not np.allclose(output, outputs["onnxruntime"], MINILM_TOLERANCE, MINILM_TOLERANCE):
                raise assets.Failure(f"{engine} gives a wrong result on MiniLM")
        return take_turns(processes, rounds)
