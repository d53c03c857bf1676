"""One client: the time of a run, the time to the first result, and peak memory."""

import statistics
import time
from contextlib import ExitStack
from typing import Any

from benchmarks.process import Process
from benchmarks.workloads import Workload

TURN_SECONDS = 0.1
COLD_STARTS = 3
# Slow workloads stop after MIN_ROUNDS once they have taken this long for each round asked for.
SECONDS_PER_ROUND = 1.5
MIN_ROUNDS = 2


def turn_ms(process: Process) -> float:
    return 1e3 * float(statistics.median(process.call("passes", TURN_SECONDS)))


def take_turns(processes: dict[str, Process], rounds: int) -> dict[str, Any]:
    results: dict[str, Any] = {name: {"round_ms": []} for name in processes}
    for _ in range(rounds):
        for name, process in processes.items():
            results[name]["round_ms"].append(turn_ms(process))
    return results


def measure(
    workload: Workload, engines: list[str], threads: int, rounds: int, avx2: bool
) -> dict[str, Any]:
    results: dict[str, Any] = {}
    with ExitStack() as stack:
        processes = {}
        for engine in engines:
            process = stack.enter_context(Process(engine, [workload], threads, avx2))
            processes[engine] = process
            results[engine] = {"first_result_ms": [1e3 * process.start()], "round_ms": []}
            process.check_outputs()
        end = time.monotonic() + SECONDS_PER_ROUND * rounds
        for done in range(rounds):
            if done >= MIN_ROUNDS and time.monotonic() > end:
                break
            for engine, process in processes.items():
                results[engine]["round_ms"].append(turn_ms(process))
        for engine, process in processes.items():
            results[engine]["peak_mib"] = process.call("peak_mib")
    if workload.is_start_up_case(threads) and not avx2:
        for engine in engines * (COLD_STARTS - 1):
            with Process(engine, [workload], threads) as process:
                results[engine]["first_result_ms"].append(1e3 * process.start())
    return results
