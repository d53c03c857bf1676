"""oarlock alone, on inputs that are new, many or large."""

import math
import statistics
from typing import Any

from benchmarks.process import Process
from benchmarks.workloads import WORKLOADS, Shape, Workload, some_of

THREADS = 2
A4_SCAN = (1, 3, 3520, 2496)
TENTH_OF_A4 = (1, 3, 1120, 800)


def new_shape_cost(name: str) -> float:
    """The median time of a shape's first run over that of its second."""
    with Process("oarlock", [WORKLOADS[name]], THREADS) as process:
        process.start()
        process.check_outputs()
        return float(statistics.median(new / again for new, again in process.call("each_twice")))


def resident_mib_over_2000_sizes() -> Any:
    shapes = some_of([(1, 3, 48, width) for width in range(32, 2032)], 2000)
    with Process("oarlock", [Workload("cls_stream", "ppocr_cls", shapes)], THREADS) as process:
        process.start()
        return process.call("resident_mib_over_stream", 10)


def server_detection(shape: Shape) -> dict[str, float]:
    """A process's first run, with the load: what someone with one scan waits for."""
    with Process("oarlock", [Workload("scan", "ppocrv5_server_det", (shape,))], THREADS) as process:
        seconds = process.start()
        return {"pixels": math.prod(shape[2:]), "s": seconds, "peak_mib": process.call("peak_mib")}


def measure() -> dict[str, Any]:
    return {
        "new_shape": {name: new_shape_cost(name) for name in ("det_stream", "rec_stream")},
        "resident_mib": resident_mib_over_2000_sizes(),
        "small_scan": server_detection(TENTH_OF_A4),
        "a4_scan": server_detection(A4_SCAN),
    }
