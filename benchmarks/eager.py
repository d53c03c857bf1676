"""Operators called from Python, and training steps, beside Paddle's eager mode."""

import json
import math
import subprocess
from typing import Any

from benchmarks.assets import ENVIRONMENTS, ROOT, Failure
from benchmarks.process import environment_of

THREADS = 2
PYTHONS = {"oarlock": ROOT / ".venv/bin/python", "paddle": ENVIRONMENTS / "paddle-3.3.1/bin/python"}
# Paddle runs with and without oneDNN, and the faster correct run counts.
RUNS = [("oarlock", {}), ("paddle", {}), ("paddle", {"FLAGS_use_onednn": "1"})]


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


def measure(rounds: int) -> dict[str, dict[str, dict[str, float]]]:
    """For each row and engine, the least of the rounds' medians."""
    rows: dict[str, dict[str, dict[str, float]]] = {}
    losses: dict[str, float] = {}
    for engine, variables in RUNS * rounds:
        try:
            found = run_worker(engine, variables)
            times = {f"`{code}`": time for code, time in found["operators"].items()}
            for name, step in found["steps"].items():
                if not math.isclose(
                    losses.setdefault(name, step["loss"]), step["loss"], rel_tol=1e-3
                ):
                    raise Failure(f"oarlock and Paddle train the {name} to different losses")
                times[f"Training step, {name}"] = step["microseconds"]
        except Failure:
            if not variables:
                raise
            continue
        for title, time in times.items():
            best = rows.setdefault(title, {}).setdefault(engine, {"microseconds": time})
            best["microseconds"] = min(best["microseconds"], time)
    return rows
