"""One engine's process. Each line of standard input calls a method of Worker; a line answers it."""

import itertools
import json
import math
import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from benchmarks.engines import LOADERS, Clients, Feed, Runner, Settings


def memory_mib(field: str) -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024


def time_run(run: Runner, feed: Feed) -> float:
    start = time.perf_counter()
    run(feed)
    return time.perf_counter() - start


class Model:
    def __init__(self, pool_file: str, shapes: list[list[int]], settings: dict[str, Any]) -> None:
        # Every input is a view of one pool, so that a stream's inputs take the memory of one.
        pool = dict(np.load(pool_file))
        self.feeds = [
            {name: values[: math.prod(shape)].reshape(shape) for name, values in pool.items()}
            for shape in shapes
        ] or [pool]
        self.settings = Settings(**settings)


class Worker:
    def __init__(self, engine: str, models: list[dict[str, Any]]) -> None:
        self.load = LOADERS[engine]
        self.models = [Model(**model) for model in models]
        self.feeds = self.models[0].feeds
        self.latest_feed = self.feeds[0]
        self.bare_mib = memory_mib("VmRSS")
        self.clients: list[Clients] = []
        self.runners: list[Runner] = []  # The main thread's, one for each model.
        # A Paddle predictor fails if it moves to another thread, so each client keeps its own.
        self.other_clients: dict[ThreadPoolExecutor, list[Runner]] = {}

    def new_runners(self) -> list[Runner]:
        return [client() for client in self.clients]

    def start(self, output_files: list[str]) -> float:
        """Saves each model's first outputs. Gives the seconds from import to the last of them."""
        start = time.perf_counter()
        self.clients = [self.load(model.settings) for model in self.models]
        self.runners = self.new_runners()
        results = [run(model.feeds[0]) for run, model in zip(self.runners, self.models)]
        seconds = time.perf_counter() - start
        for file, outputs in zip(output_files, results):
            np.savez(file, *outputs)
        return seconds

    def turn(self, inputs: list[int], waking_seconds: float, seconds: float) -> float:
        """Goes through the inputs until time is up. Gives the median pass's seconds for a run."""
        run, feeds = self.runners[0], [self.feeds[index] for index in inputs]
        # Repeating the latest input leaves an engine's cache of shapes as it is.
        waking = 0.0
        while waking < waking_seconds:
            waking += time_run(run, self.latest_feed)
        end, means = time.perf_counter() + seconds, list[float]()
        while not means or time.perf_counter() < end:
            means.append(sum(time_run(run, feed) for feed in feeds) / len(feeds))
        self.latest_feed = feeds[-1]
        return statistics.median(means)

    def alternate(self, seconds: float) -> list[list[float]]:
        """Runs the models in turn until time is up. Gives each turn's seconds for each model."""
        end, turns = time.perf_counter() + seconds, []
        while time.perf_counter() < end:
            turns.append([time_run(run, self.feeds[0]) for run in self.runners])
        return turns

    def each_twice(self) -> list[tuple[float, float]]:
        """Gives the seconds of each unseen input's run, and of a repeat straight after it."""
        run = self.runners[0]
        return [(time_run(run, feed), time_run(run, feed)) for feed in self.feeds[1:]]

    def resident_mib_over_stream(self, samples: int) -> list[float]:
        """Goes through all inputs once, and gives the resident memory after each equal part."""
        resident = []
        for part in np.array_split(np.arange(len(self.feeds)), samples):
            for index in part:
                self.runners[0](self.feeds[index])
            resident.append(memory_mib("VmRSS") - self.bare_mib)
        return resident

    def serve_pages(
        self, clients: int, process: int, runs_per_page: list[int], seconds: float
    ) -> list[tuple[float, float]]:
        """Client threads ask for pages until time is up. Gives each page's start and end."""
        while len(self.other_clients) < clients - 1:
            self.other_clients[ThreadPoolExecutor(1)] = self.new_runners()
        # Processes start at different places in the streams.
        numbers, end, pages = itertools.count(7 * process), time.monotonic() + seconds, []

        def client(runners: list[Runner]) -> None:
            while (start := time.monotonic()) < end:
                page = next(numbers)
                for run, model, count in zip(runners, self.models, runs_per_page):
                    for position in range(page * count, (page + 1) * count):
                        run(model.feeds[position % len(model.feeds)])
                pages.append((start, time.monotonic()))

        others = [thread.submit(client, runners) for thread, runners in self.other_clients.items()]
        client(self.runners)
        for other in others:
            other.result()
        return pages

    def peak_mib(self) -> float:
        """The peak above this process as it was with NumPy and the inputs, before the engine."""
        return memory_mib("VmHWM") - self.bare_mib


def main() -> None:
    # Engines print to standard output, so answers go through a copy of it.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    worker = Worker(**json.loads(sys.stdin.readline()))
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(worker, method)(*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main()
