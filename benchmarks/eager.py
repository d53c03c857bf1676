"""Operators called from Python, and training steps, beside Paddle's eager mode."""

import json
import math
import subprocess
from contextlib import suppress
from typing import Any

from benchmarks.assets import ENVIRONMENTS, ROOT, Failure
from benchmarks.comparison import median_of
from benchmarks.process import environment_of

THREADS = 2
PYTHONS = {"oarlock": ROOT / ".venv/bin/python", "paddle": ENVIRONMENTS / "paddle-3.3.1/bin/python"}
ROUNDS = 3


def run_worker(engine: str, variables: dict[str, str]) -> Any:
    result = subprocess.run(
        [str(PYTHONS[engine]), "-m", "benchmarks.eager_worker", engine, str(THREADS)],
        cwd=ROOT,
        env=environment_of(engine, avx2=False) | variables,
        capture_output=True,
        text=True,
    )
    if result.returncode != 0:
        raise Failure(f"{engine} failed in eager mode\n{result.stderr[-2000:]}")
    return json.loads(result.stdout.splitlines()[-1])


def microseconds(
    engine: str, losses: dict[str, float], variables: dict[str, str]
) -> dict[str, float]:
    """By row. The first engine fills `losses`, and the others must reach the same."""
    found = run_worker(engine, variables)
    times = {f"`{code}`": time for code, time in found["operators"].items()}
    for name, step in found["steps"].items():
        if not math.isclose(losses.setdefault(name, step["loss"]), step["loss"], rel_tol=1e-3):
            raise Failure(f"oarlock and Paddle train the {name} to different losses")
        times[f"Training step, {name}"] = step["microseconds"]
    return times


def measure() -> dict[str, Any]:
    """Paddle runs with and without oneDNN, and in each row the faster correct way counts."""
    losses: dict[str, float] = {}
    ours, plain, on_onednn = [], [], []
    for _ in range(ROUNDS):
        plain.append(microseconds("paddle", losses, {}))
        ours.append(microseconds("oarlock", losses, {}))
        with suppress(Failure):
            on_onednn.append(microseconds("paddle", losses, {"FLAGS_use_onednn": "1"}))

    def fastest(title: str, *ways: list[dict[str, float]]) -> dict[str, Any]:
        complete = [way for way in ways if len(way) == ROUNDS]
        results = [{"microseconds": [times[title] for times in way]} for way in complete]
        return min(results, key=lambda result: median_of(result, "microseconds"))

    return {
        title: {"oarlock": fastest(title, ours), "paddle": fastest(title, plain, on_onednn)}
        for title in ours[0]
    }
