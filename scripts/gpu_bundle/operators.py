"""The stages that check single operators: as they are, and under compute-sanitizer."""

import functools
import shutil
import subprocess
import sys
from pathlib import Path

from scripts.gpu_bundle.report import BUNDLE, GPU_TESTS, TEST_PLUGINS, NotRun, Report

# Each of a stage's two commands gets this long.
SECONDS = 270
# For each of compute-sanitizer's tools: a planted fault, and words of the report that it must give.
PLANTED = {
    "memcheck": ("wild write", "Invalid __global__ write"),
    "racecheck": ("missing barrier", "Race reported"),
}


def run(*command: str | Path) -> tuple[int, str]:
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=SECONDS
    )
    return result.returncode, result.stdout.strip()


def last_line_of(*command: str | Path) -> str:
    status, output = run(*command)
    if status != 0:
        raise RuntimeError(f"exit status {status}\n{output[-6000:]}")
    return output.rpartition("\n")[2]


def operator_checks(device: str, samples_only: bool) -> list[str | Path]:
    return [sys.executable, GPU_TESTS / "check_operators.py", device, *["--samples"] * samples_only]


def operators(report: Report) -> None:
    cases = operator_checks(report.device, report.quick)
    report.check("operators against reference", lambda: last_line_of(*cases))
    conform: list[str | Path] = [BUNDLE / "bin/oarlock", "conform", report.device]
    report.check(
        "oarlock conform", lambda: last_line_of(*conform, *["--only", "memory"] * report.quick)
    )


def under_sanitizer(tool: str, device: str) -> str:
    program = shutil.which("compute-sanitizer") or shutil.which(
        "/usr/local/cuda/bin/compute-sanitizer"
    )
    if not device.startswith("cuda") or not program:
        raise NotRun("it needs a cuda device and compute-sanitizer")
    sanitizer = [program, "--tool", tool, "--error-exitcode", "1"]
    fault, words = PLANTED[tool]
    planted = [GPU_TESTS / "planted_faults.py", TEST_PLUGINS / "planted_cuda.so"]
    status, output = run(
        *sanitizer, sys.executable, *planted, fault, device.replace("cuda", "planted")
    )
    if status == 0 or words not in output:
        raise NotRun(
            f"it missed a planted {fault}, so its silence would mean nothing:\n{output[-500:]}"
        )
    return f"caught a planted {fault}; " + last_line_of(*sanitizer, *operator_checks(device, True))


def sanitizer(report: Report) -> None:
    for tool in PLANTED:
        report.check(tool, functools.partial(under_sanitizer, tool, report.device))
