"""Loops and recurrent layers beside Paddle Inference, on the corpus's own inputs."""

from contextlib import ExitStack
from typing import Any

from benchmarks.assets import Failure
from benchmarks.comparison import median_of
from benchmarks.process import JUDGE, Process
from benchmarks.turns import take_turns
from benchmarks.workloads import Workload

THREADS = 2
MODELS = ["slanet_legacy", "slanet_pir", "bilstm_legacy", "bilstm_pir"]
# With oneDNN, Paddle can be slower on these, or wrong, so it also runs plainly.
ENGINES = ["oarlock", "paddle", JUDGE]


def measure(model: str, rounds: int) -> dict[str, Any]:
    workload = Workload(model, model, ())
    with ExitStack() as stack:
        processes = {}
        for engine in ENGINES:
            process = stack.enter_context(Process(engine, [workload], THREADS))
            try:
                process.start()
                process.check_outputs()
                processes[engine] = process
            except Failure:
                if engine != "paddle":
                    raise
        times = take_turns(processes, workload, rounds)
    ours = times.pop("oarlock")
    return {"oarlock": ours, "paddle": min(times.values(), key=median_of)}
