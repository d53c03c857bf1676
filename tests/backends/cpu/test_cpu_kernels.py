"""Every cpu kernel against the reference backend, on each instruction set of this machine."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import cpu_harness
import pytest

# What /proc/cpuinfo must list.
INSTRUCTION_SETS = {
    "baseline": set(),
    "avx2": {"avx2", "fma", "bmi2"},
    "avx512": {"avx512f", "avx512vl", "avx512dq", "avx512bw"},
}


@functools.cache
def run_harness(isa):
    missing = INSTRUCTION_SETS[isa] - set(Path("/proc/cpuinfo").read_text().split())
    if missing:
        pytest.skip(f"this processor lacks {', '.join(sorted(missing))}")
    environment = {**os.environ, "OARLOCK_MAX_ISA": isa, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-X", "faulthandler", cpu_harness.__file__]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def reports(isa):
    process = run_harness(isa)
    lines = process.stdout.splitlines()
    assert process.returncode == 0, f"the harness died in {lines[-1:]}:\n{process.stderr}"
    return {name: json.loads(report) for name, report in (line.split(" ", 1) for line in lines)}


@pytest.mark.parametrize("check", cpu_harness.CHECKS)
@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
def test_kernels_are_right_and_give_the_same_bits_on_any_thread_count(isa, check):
    assert reports(isa)[check]["failures"] == []


def test_every_kernel_is_reached_by_a_sample():
    assert cpu_harness.cpu_kernels() - set(reports("baseline")["samples"]["kernels"]) == set()


def test_every_kernel_is_reached_by_a_random_case():
    found = reports("baseline")
    reached = {kernel for name in cpu_harness.FAMILIES for kernel in found[name]["kernels"]}
    assert reached == cpu_harness.cpu_kernels()
