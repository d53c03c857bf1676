"""Loops and recurrent layers beside Paddle Inference, on the corpus's own inputs."""

from contextlib import ExitStack
from typing import Any

from benchmarks.assets import Failure
from benchmarks.latency import take_turns
from benchmarks.process import JUDGE, Process
from benchmarks.tables import time_ms
from benchmarks.workloads import Workload

THREADS = 2
MODELS = ["slanet_legacy", "slanet_pir", "bilstm_legacy", "bilstm_pir"]
# With oneDNN, Paddle can be slower on these, or wrong, so it also runs plainly.
ENGINES = ["oarlock", "paddle", JUDGE]


def measure(model: str, rounds: int) -> dict[str, Any]:
    with ExitStack() as stack:
        processes = {}
        for engine in ENGINES:
            process = stack.enter_context(Process(engine, [Workload(model, model, ())], THREADS))
            try:
                process.start()
                process.check_outputs()
                processes[engine] = process
            except Failure:
                if engine != "paddle":
                    raise
        times = take_turns(processes, rounds)
    ours = times.pop("oarlock")
    return {"oarlock": ours, "paddle": min(times.values(), key=time_ms)}
