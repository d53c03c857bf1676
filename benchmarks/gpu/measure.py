"""Times oarlock and PyTorch at batch 1, in float32, from a tensor on the device to another."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

import oarlock
from benchmarks.gpu.torch_network import Network, as_cuda_graph, torch_network
from benchmarks.workloads import LINES, PAGES, Shape

ROUNDS = 7
RUNS_PER_ROUND = 50
# Of the largest output. Wrong kernels are far off; the corpus stage makes the fine comparison.
AGREEMENT = 2e-3


@dataclass(frozen=True)
class Workload:
    name: str
    model: str
    shape: Shape
    new_shapes: tuple[Shape, ...] = ()  # Each is timed once, after a warm-up on `shape`.
    eager_target: float = 2
    graph_target: float | None = 1


DET = Workload("det", "ppocrv5_mobile_det", (1, 3, 640, 640))
REC = Workload("rec", "ppocrv5_mobile_rec", (1, 3, 48, 320))


def stream_of(fixed: Workload, shapes: Sequence[Shape]) -> Workload:
    new_shapes = tuple(shape for shape in shapes if shape != fixed.shape)
    return Workload(f"{fixed.name}, new shapes", fixed.model, fixed.shape, new_shapes, 3, None)


WORKLOADS = [
    DET,
    REC,
    Workload("MobileNetV3", "mobilenet_v3_large_legacy", (1, 3, 224, 224)),
    Workload("ResNet-50", "resnet50_legacy", (1, 3, 224, 224)),
    stream_of(DET, PAGES),
    stream_of(REC, LINES),
]


def rehearsal_of(workload: Workload) -> Workload:
    """With images that an emulated device gets through."""

    def small(shape: Shape, width: int) -> Shape:
        return (*shape[:2], min(shape[2], 64), width)

    new_shapes = tuple(small(shape, 32) for shape in workload.new_shapes[:1])
    return replace(workload, shape=small(workload.shape, 64), new_shapes=new_shapes)


def torch_device(device: str) -> str:
    return device if device.startswith("cuda") else "cpu"


def engines_for(
    workload: Workload, model: Path, device: str, x: torch.Tensor
) -> dict[str, list[Callable[[torch.Tensor], Sequence[object]]]]:
    """PyTorch has a variant for each memory format, of which the faster counts."""
    session = oarlock.Session(model, device, strict=True)
    if session.target.precision_bits != 24:
        raise ValueError(f"{device} does not compute in full float32")
    eager: list[Network] = [torch_network(model, str(x.device), last) for last in (False, True)]
    graphs = [as_cuda_graph(net, x) for net in eager if x.is_cuda and workload.graph_target]
    return {
        "oarlock": [lambda given: list(session.run([given]).values())],
        "eager": [*eager],
        "graph": [*graphs],
    }


def seconds_of(run: Callable[[torch.Tensor], object], x: torch.Tensor) -> float:
    start = time.perf_counter()
    run(x)
    # oarlock has waited for its own stream, and pays for this wait too.
    if x.is_cuda:
        torch.cuda.current_stream().synchronize()
    return time.perf_counter() - start


def require_agreement(engine: str, got: Sequence[object], want: Sequence[torch.Tensor]) -> None:
    for output, expected in zip(got, want, strict=True):
        error = (torch.from_dlpack(output) - expected).abs().max() / expected.abs().max()
        if not error <= AGREEMENT:
            raise ValueError(f"{engine} differs from PyTorch eager by {float(error):.2g}")


def measure(workload: Workload, model: Path, device: str, rehearse: bool) -> dict[str, float]:
    """Milliseconds for a run, by engine. Raises ValueError unless the results agree."""
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    # Trying each algorithm pays only if a shape comes again.
    torch.backends.cudnn.benchmark = not workload.new_shapes
    torch.manual_seed(0)
    where = torch_device(device)
    if where != "cpu":
        torch.cuda.set_device(torch.device(where).index or 0)
    x, *new_inputs = (
        torch.rand(shape, device=where) * 2 - 1 for shape in (workload.shape, *workload.new_shapes)
    )
    engines = engines_for(workload, model, device, x)
    runs = [(engine, run) for engine, variants in engines.items() for run in variants]
    want = torch_network(model, where)(x)
    for engine, run in runs:
        for _ in range(1 if rehearse else 5):
            require_agreement(engine, run(x), want)

    if new_inputs:
        times = [statistics.mean(seconds_of(run, new) for new in new_inputs) for _, run in runs]
    else:
        rounds, repeats = (1, 1) if rehearse else (ROUNDS, RUNS_PER_ROUND)
        # The engines take turns, so that a change of clock speed reaches them all.
        turns = [
            [statistics.median(seconds_of(run, x) for _ in range(repeats)) for _, run in runs]
            for _ in range(rounds)
        ]
        times = [statistics.median(column) for column in zip(*turns)]
    best: dict[str, float] = {}
    for (engine, _), seconds in zip(runs, times):
        best[engine] = min(best.get(engine, float("inf")), 1e3 * seconds)
    return best
