"""Where the tests find the build, the Paddle oracles and the model corpus."""

import os
import re
from pathlib import Path

import pytest

from support.sanitizer import IS_SANITIZED

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("OARLOCK_BUILD", ROOT / "build/dev"))
COMMAND = BUILD / "bin/oarlock"
PLUGINS = BUILD / "lib/oarlock/plugins"
FAILING_WRITES = BUILD / "tests/services/failing_writes.so"
CORPUS = ROOT.parent / "shared/models"
DIGITS = ROOT / "examples/digits"


def names_the_checkout(contents):
    """Only where a path starts, as a checkout in /oarlock is also the end of lib/oarlock."""
    return re.search(rb"(?:(?<![\w.})>])|-[IL])" + re.escape(bytes(ROOT)) + b"/", contents)


def require(path, what):
    """Skips the test if `path` is missing. In CI nothing may be missing."""
    if not path.exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{what} is missing")
    return path


def unless_sanitized(reason):
    """Marks a test that the run under ASan and UBSan leaves out."""
    return pytest.mark.skipif(IS_SANITIZED, reason=f"not under ASan: {reason}")


OTHER_BUILD = unless_sanitized("it runs none of this build's code")


def paddle_python(version):
    """The interpreter of the environment that holds this version of Paddle."""
    return require(ROOT / f"build/envs/paddle-{version}/bin/python", f"Paddle {version}")


def corpus_model(name):
    """The folder of a complete model of the corpus."""
    require(CORPUS, "the model corpus, ../shared/models,")
    return ROOT / "build/models" / name
