"""Many clients on few cores, with every engine at its default thread count."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from benchmarks.process import Process
from benchmarks.workloads import WORKLOADS

# A page is one detection, and the direction and text of each of its lines.
RUNS_PER_PAGE = {"det_stream": 1, "ppocr_cls": 4, "rec_stream": 4}
# Processes, and client threads in each.
ARRANGEMENTS = {"8 threads": (1, 8), "4 processes": (4, 1)}
WARM_UP_SECONDS = 0.5
SECONDS = 4


def serve(processes: list[Process], clients: int, seconds: float) -> list[list[float]]:
    for index, process in enumerate(processes):
        process.send("serve_pages", clients, index, list(RUNS_PER_PAGE.values()), seconds)
    return [page for process in processes for page in process.receive()]


def measure_engine(engine: str, count: int, clients: int) -> dict[str, float]:
    workloads = [WORKLOADS[name] for name in RUNS_PER_PAGE]
    with ExitStack() as stack:
        processes = [stack.enter_context(Process(engine, workloads, None)) for _ in range(count)]
        for process in processes:
            process.start()
            process.check_outputs()
        serve(processes, clients, WARM_UP_SECONDS)
        starts, ends = np.transpose(serve(processes, clients, SECONDS))
        return {
            "pages": len(starts),
            "pages_per_second": len(starts) / (ends.max() - starts.min()),
            "p99_ms": 1e3 * float(np.percentile(ends - starts, 99)),
            "peak_mib": sum(process.call("peak_mib") for process in processes),
        }


def measure(arrangement: str, engines: list[str]) -> dict[str, Any]:
    return {engine: measure_engine(engine, *ARRANGEMENTS[arrangement]) for engine in engines}
