"""Has Paddle export the differential cases. The build folder keeps them for later runs."""

import fcntl
import functools
import hashlib
import signal
from pathlib import Path

import numpy as np
from paddle_cases import CASES

from project import BUILD, paddle_python
from running import run_process

HERE = Path(__file__).parent
ORACLE = HERE / "paddle_oracle.py"
QUICK_SHARE = 3


def folder_of(version):
    shared = ("case", "scripts", "unfused", "vocabulary")
    sources = [ORACLE, *(HERE / f"paddle_cases/{name}.py" for name in shared)]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    return BUILD / "paddle-oracle" / f"{version}-{digest[:8]}"


def is_quick(case):
    return int(case.key, 16) % QUICK_SHARE == 0


@functools.cache
def export_all(version, full):
    folder = folder_of(version)
    folder.mkdir(parents=True, exist_ok=True)
    # Two test runs may share the build folder.
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        wanted = [c for c in CASES.values() if version in c.versions and (full or is_quick(c))]
        # Paddle 3.3.1 crashes now and then on a loop. A new process goes on from there.
        for status in [(0, -signal.SIGSEGV)] * 3 + [0]:
            if keys := [case.key for case in wanted if not (folder / case.key).exists()]:
                command = [paddle_python(version), ORACLE, folder, *keys]
                run_process(*command, status=status, env={"OMP_NUM_THREADS": 1}, timeout=3000)
    return folder


def exported(version, case, config):
    """The case's folder. The first call for a version exports all its cases in one process."""
    error = export_all(version, config.getoption("--full")) / case.key / "error.txt"
    assert not error.exists(), f"Paddle fails on this case: {error.read_text()}"
    return error.parent


def feeds_of(case):
    feeds = case.arrays()
    for name, recipe in case.inputs.items():
        if recipe.lod:
            feeds[f"{name}.lod"] = np.array(recipe.lod, np.int64)
    return feeds
