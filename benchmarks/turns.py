"""Engines take short turns, so that a change in the machine's speed reaches them alike."""

import itertools
import math
import time
from collections.abc import Sequence
from typing import Any

from benchmarks.process import Process
from benchmarks.workloads import Shape, Workload

ROUNDS = 15
# After this long, no round starts but the few that a median needs.
SECONDS = 3
MIN_ROUNDS = 3
TURN_SECONDS = 0.025
# A turn starts with untimed runs, which wake the threads and fill the caches. Their cost would
# weigh most on the engine with the fewest runs, unless every engine's runs are long.
WAKING_SECONDS = 0.01
LONG_RUN_SECONDS = 0.1
STREAM_PARTS = 5


def parts_of(stream: Sequence[Shape]) -> list[list[int]]:
    """Deals the inputs out by size, there and back, so that each part stands for the whole."""
    parts: list[list[int]] = [[] for _ in range(STREAM_PARTS)]
    by_size = sorted(range(len(stream)), key=lambda index: math.prod(stream[index]))
    for index, part in zip(by_size, itertools.cycle(parts + parts[::-1])):
        part.append(index)
    return [sorted(part) for part in parts]


def order_of(engines: list[str]) -> list[str]:
    """oarlock goes between the last two others, which are its closest peers."""
    order = [engine for engine in engines if engine != "oarlock"]
    if "oarlock" in engines:
        order.insert(-1, "oarlock")
    return order


def take_turns(processes: dict[str, Process], workload: Workload, rounds: int) -> dict[str, Any]:
    """Gives each engine's `round_ms`. A stream has at least a round for each of its parts."""
    is_stream = len(workload.shapes) > 1
    parts = parts_of(workload.shapes) if is_stream else [[0]]
    # A turn that went through its part again would meet only recent shapes.
    seconds = 0 if is_stream else TURN_SECONDS
    every_input = [index for part in parts for index in part]
    warm_up = [process.call("turn", every_input, 0, seconds) for process in processes.values()]
    waking = WAKING_SECONDS if min(warm_up) < LONG_RUN_SECONDS else 0

    results: dict[str, Any] = {engine: {"round_ms": []} for engine in processes}
    order, end = order_of(list(processes)), time.monotonic() + SECONDS
    for done in range(max(rounds, len(parts))):
        if done >= max(MIN_ROUNDS, len(parts)) and time.monotonic() > end:
            break
        for engine in order:
            run_seconds = processes[engine].call("turn", parts[done % len(parts)], waking, seconds)
            results[engine]["round_ms"].append(1e3 * run_seconds)
        order.reverse()
    return results
