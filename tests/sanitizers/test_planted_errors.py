"""A report ends the process with a signal, which no test takes for the command's own failure."""

import signal

import pytest

from project import BUILD
from running import run_process
from support.sanitizer import DETECT_LEAKS, IS_SANITIZED

PROGRAM = BUILD / "tests/sanitizers/planted_errors"
pytestmark = pytest.mark.skipif(not IS_SANITIZED, reason="run with ./dev test --sanitize")


def test_nothing_is_reported_without_an_error():
    assert run_process(PROGRAM, "none", env=DETECT_LEAKS).stderr == ""


@pytest.mark.parametrize(
    ("error", "report"),
    [
        ("read past the end", "heap-buffer-overflow"),
        ("overflow", "signed integer overflow"),
        ("wide float", "outside the range of representable values"),
        ("index past the size", "__n < this->size()"),
        ("leak", "detected memory leaks"),
    ],
)
def test_an_error_is_fatal(error, report):
    assert report in run_process(PROGRAM, error, env=DETECT_LEAKS, status=-signal.SIGABRT).stderr
