"""Starts the programs on either engine, and times them."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.assets import ENVIRONMENTS, ROOT, Failure
from benchmarks.ocr.folders import lay_out
from benchmarks.process import ENGINES, environment_of

PROGRAMS = {"rapidocr": "RapidOCR", "paddleocr": "PaddleOCR"}
ENVIRONMENT = ENVIRONMENTS / "ocr-programs"
THREADS = 2
ROUNDS = 3
PAGES_PER_ROUND = 2


def prepare(folder: Path) -> None:
    """Fills an empty folder with the models and the page."""
    lay_out(folder)
    page = [ENVIRONMENT / "bin/python", "-m", "benchmarks.ocr.page", folder / "page.png"]
    subprocess.run(list(map(str, page)), cwd=ROOT, check=True)


def read_page(
    program: str,
    engine: str,
    folder: Path,
    repeats: int = 0,
    oarlock: Path = ROOT / "build/dev/bin/oarlock",
) -> Any:
    variables = environment_of(engine, False) | {
        "PYTHONPATH": "",
        "PADDLE_PDX_CACHE_HOME": str(folder / "paddlex"),
        "PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True",
        "HF_HUB_OFFLINE": "1",
    }
    python = [oarlock, "exec", "--", ENVIRONMENT / "bin/python"]
    if engine == "paddle":
        # The very same packages, with Paddle's environment behind them.
        python = [ENGINES["paddle"].environment / "bin/python"]
        variables["PYTHONPATH"] = str(next(ENVIRONMENT.glob("lib/python*/site-packages")))
    command = [*python, "-m", "benchmarks.ocr.reader", program, folder, THREADS, repeats]
    result = subprocess.run(
        list(map(str, command)), cwd=ROOT, env=variables, capture_output=True, text=True
    )
    if result.returncode != 0:
        raise Failure(f"{PROGRAMS[program]} failed on {engine}\n{result.stderr[-4000:]}")
    return json.loads(result.stdout.splitlines()[-1])


def measure(program: str) -> dict[str, dict[str, list[float]]]:
    reports: dict[str, list[Any]] = {"oarlock": [], "paddle": []}
    with tempfile.TemporaryDirectory(prefix="oarlock-bench-") as folder:
        prepare(Path(folder))
        for engine in [*reports] * ROUNDS:
            reports[engine].append(read_page(program, engine, Path(folder), PAGES_PER_ROUND))
    if reports["oarlock"][0]["texts"] != reports["paddle"][0]["texts"]:
        raise Failure(f"{PROGRAMS[program]} reads another text on oarlock than on Paddle")
    return {
        engine: {
            "page_ms": [statistics.median(report["page_ms"]) for report in rounds],
            "first_page_ms": [report["first_page_ms"] for report in rounds],
        }
        for engine, rounds in reports.items()
    }
