"""Runs gpu_checks without pytest, for a sanitizer or a bare machine.

check_operators.py DEVICE [--samples]
"""

import sys

import emulated_device
import gpu_checks

import oarlock


def main(device, *flags):
    if device.startswith("emulated") and not any(
        "emulated" in p.backends for p in oarlock.plugins()
    ):
        emulated_device.load()
    checks = ["samples"] if "--samples" in flags else gpu_checks.CHECKS
    # It keeps the device open, so that memory is reused as it is in an application.
    _session = oarlock.Session(
        b'%x = builtin.input {name = "x"} : f32[1]\nbuiltin.output(%x) {name = "y"}\n', device
    )
    failures = [
        f"{check}, {text}" for check in checks for text in gpu_checks.failures(check, device)
    ]
    count = sum(1 for check in checks for _ in gpu_checks.programs(check, device))
    print(*failures, f"{len(failures)} of {count} programs failed", sep="\n")
    return 1 if failures or not count else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
