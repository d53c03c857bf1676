"""Runs the C++ test programs that CMake lists, so that one runner counts every test."""

import json
import os
import subprocess

import pytest

from project import BUILD
from support.sanitizer import DETECT_LEAKS


def program_names():
    listing = subprocess.check_output(["ctest", "--show-only=json-v1"], cwd=BUILD)
    names = [test["name"] for test in json.loads(listing)["tests"]]
    assert names, f"{BUILD} was configured without its tests"
    return names


@pytest.mark.parametrize("name", program_names())
def test_cpp_program(name):
    result = subprocess.run(
        ["ctest", "--output-on-failure", "--no-tests=error", "--tests-regex", f"^{name}$"],
        cwd=BUILD,
        env=os.environ | DETECT_LEAKS,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    assert result.returncode == 0, result.stdout
