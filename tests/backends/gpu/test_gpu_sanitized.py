"""The kernels under AddressSanitizer. test_gpu_emulator.py shows what it catches."""

import sys
from pathlib import Path

import emulated_device
import pytest

from project import unless_sanitized
from running import run_process

SCRIPT = Path(__file__).with_name("check_operators.py")
pytestmark = unless_sanitized("test_gpu_kernels.py then does the same")


@pytest.mark.parametrize("device", emulated_device.DEVICES)
@pytest.mark.parametrize(
    "flags", [["--samples"], pytest.param([], marks=pytest.mark.slow)], ids=["samples", "all"]
)
def test_kernels_stay_within_their_tensors(flags, device):
    environment = emulated_device.child_environment() | emulated_device.sanitizer_environment()
    result = run_process(sys.executable, SCRIPT, device, *flags, env=environment, timeout=1800)
    assert result.stdout.startswith("0 of ")
