"""One client: the time of a run, the time to the first result, and peak memory."""

from contextlib import ExitStack
from typing import Any

from benchmarks.process import Process
from benchmarks.turns import take_turns
from benchmarks.workloads import Workload

COLD_STARTS = 3


def measure(
    workload: Workload, engines: list[str], threads: int, rounds: int, avx2: bool
) -> dict[str, Any]:
    with ExitStack() as stack:
        processes, starts = {}, {}
        for engine in engines:
            process = stack.enter_context(Process(engine, [workload], threads, avx2))
            processes[engine], starts[engine] = process, [1e3 * process.start()]
            process.check_outputs()
        results = take_turns(processes, workload, rounds)
        for engine, process in processes.items():
            results[engine]["peak_mib"] = process.call("peak_mib")
    if workload.is_start_up_case(threads) and not avx2:
        for engine in engines * (COLD_STARTS - 1):
            with Process(engine, [workload], threads) as process:
                starts[engine].append(1e3 * process.start())
    return {engine: results[engine] | {"first_result_ms": starts[engine]} for engine in engines}
