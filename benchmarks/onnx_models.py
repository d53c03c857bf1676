"""Models that come as ONNX files: PP-OCR beside its Paddle files, and MiniLM beside the peers."""

import dataclasses
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import assets
from benchmarks.engines import Settings
from benchmarks.process import Process, describe
from benchmarks.turns import take_turns
from benchmarks.workloads import WORKLOADS, Workload

THREADS = 2
OCR_PROCESSES = 5
PAIRED_SECONDS = 0.6
OCR_MODELS = ["ppocrv4_det", "ppocrv4_rec", "ppocr_cls", "ppocrv5_mobile_det", "ppocrv5_mobile_rec"]
MINILM = "hf://Xenova/all-MiniLM-L6-v2"
MINILM_SHAPES = [(1, 32), (16, 128)]
MINILM_TOLERANCE = 1e-4


def measure_ocr(name: str) -> dict[str, Any]:
    """Alternates the two run by run, so that both meet the same noise.

    Where a process's memory happens to lie changes its speed, so each round has a new process.
    """
    workload = WORKLOADS[name]
    models = {source: describe(workload, "oarlock", THREADS) for source in ("paddle", "onnx")}
    models["onnx"]["settings"]["graph"] = str(assets.onnx_file(workload))
    results: dict[str, Any] = {source: {"round_ms": []} for source in models} | {"ratios": []}
    for done in range(OCR_PROCESSES):
        order = sorted(models, reverse=done % 2 == 1)
        loaded = [models[source] for source in order]
        with Process("oarlock", [workload] * 2, THREADS, models=loaded) as process:
            process.start()
            process.check_outputs()
            seconds = dict(zip(order, np.transpose(process.call("alternate", PAIRED_SECONDS))))
        for source, runs in seconds.items():
            results[source]["round_ms"].append(1e3 * np.median(runs))
        results["ratios"].append(np.median(seconds["onnx"] / seconds["paddle"]))
    return results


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
        return take_turns(processes, workload, rounds)
