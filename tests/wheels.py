"""Finds what `./dev wheel` made."""

import pytest

from project import ROOT

PYTHON_VERSIONS = ["3.10", "3.11", "3.12", "3.13"]
BACKENDS = ["cuda", "hip", "onednn"]


def wheel_of(name):
    """The wheel for a version of Python, or of a backend."""
    start = f"oarlock_{name}-*" if name in BACKENDS else f"oarlock-*-cp{name.replace('.', '')}"
    for wheel in (ROOT / "dist").glob(f"{start}-*.whl"):
        return wheel
    pytest.skip(f"./dev wheel {name} has not made its wheel")
