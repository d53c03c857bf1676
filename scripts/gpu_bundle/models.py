"""The stages that run whole models: against Paddle's results, and against PyTorch's speed."""

import contextlib
import functools
import json
import runpy
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import oarlock
from scripts.gpu_bundle.report import BUNDLE, NotRun, Report

if TYPE_CHECKING:
    from benchmarks.gpu.measure import Workload

CORPUS = BUNDLE / "corpus"
QUICK_MODEL_BYTES = 2 << 20


@contextlib.contextmanager
def materialized(name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield runpy.run_path(str(CORPUS / "materialize.py"))["materialize"](
            CORPUS / name, Path(folder)
        )


def require_case(name: str, index: int, run: Callable[[list[Any]], Sequence[Any]]) -> None:
    """`run` takes and gives NumPy arrays in the model's order."""
    passes = runpy.run_path(str(CORPUS / "compare.py"))["passes"]
    case = json.loads((CORPUS / name / "manifest.json").read_text())["cases"][index]
    inputs, wanted = (np.load(CORPUS / name / case[key]) for key in ("input_file", "output_file"))
    outputs = run([inputs[entry["name"]] for entry in case["inputs"]])
    for got, rule in zip(outputs, case["outputs"], strict=True):
        want = wanted[rule["name"]]
        if not passes(got, want, rule):
            same_shape = got.shape == want.shape
            error = f"by {abs(got - want.astype(float)).max():.3g}" if same_shape else "in shape"
            raise ValueError(f"{rule['name']} of case {index} is off {error} under {rule}")


def check_model(name: str, report: Report) -> str:
    with materialized(name) as model:
        if (
            report.quick
            and sum(file.stat().st_size for file in model.iterdir()) > QUICK_MODEL_BYTES
        ):
            raise NotRun("too large for --quick")
        session = oarlock.Session(model, report.device)
    # A shape is captured when it comes again in the same arena, and replayed after that.
    for index in (0, 0) if report.quick else (0, 1, 0, 0, 0, 1, 1):
        require_case(name, index, lambda inputs: list(session.run(inputs).values()))
    fallbacks = sorted({placed.op for placed in session.placement if placed.is_fallback})
    return f"on the host: {', '.join(fallbacks)}" if fallbacks else "nothing falls back"


def corpus(report: Report) -> None:
    for manifest in sorted(CORPUS.glob("*/manifest.json")):
        name = manifest.parent.name
        report.check(name, functools.partial(check_model, name, report))


def check_baseline(name: str, model: Path, device: str) -> None:
    import torch

    from benchmarks.gpu.torch_network import torch_network

    network = torch_network(model, device)

    def run(inputs: list[Any]) -> list[Any]:
        return [y.cpu().numpy() for y in network(*(torch.tensor(x, device=device) for x in inputs))]

    require_case(name, 0, run)


def time_workload(workload: "Workload", report: Report) -> str:
    from benchmarks.gpu.measure import measure, rehearsal_of, torch_device

    if report.quick:
        workload = rehearsal_of(workload)
    with materialized(workload.model) as model:
        times = measure(workload, model, report.device, report.quick)
        check_baseline(workload.model, model, torch_device(report.device))
    if report.quick:
        return "the results agree; these sizes say nothing about speed"
    parts = [f"oarlock {times['oarlock']:.3f} ms"]
    for engine, target in [("eager", workload.eager_target), ("graph", workload.graph_target)]:
        if engine in times and target:
            lead = times[engine] / times["oarlock"]
            verdict = "meets" if lead >= target else "MISSES"
            parts.append(f"{engine} {times[engine]:.3f} ms ({lead:.2f}x, {verdict} {target}x)")
    return ", ".join(parts)


def benchmark(report: Report) -> None:
    from benchmarks.gpu.measure import WORKLOADS

    for workload in WORKLOADS:
        report.check(workload.name, functools.partial(time_workload, workload, report))
