"""Exports small programs with Paddle 2.6.2 and 3.3.1, and compares oarlock's results with Paddle's.

What Paddle exports and computes is kept in the build folder, so only new cases start it again.
"""

import hashlib
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import oarlock
from paddle_cases import CASES, NEW, OLD
from project import BUILD, paddle_python

HERE = Path(__file__).parent
ORACLE = HERE / "paddle_oracle.py"
QUICK_SHARE = 3
# Paddle's float64 kernels use float32 constants and attributes in places.
TOLERANCES = {"float16": 1e-3, "float32": 1e-5, "float64": 1e-6}
SETTINGS = [("reference", {"passes": "off"}), ("cpu", {})]
NOT_PADDLES = {"max_pool_indices", "missing_lod", "undefined", "with_lod"}


def folder_of(version):
    sources = [ORACLE, HERE / "paddle_cases/vocabulary.py", HERE / "paddle_cases/case.py"]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    return BUILD / "paddle-oracle" / f"{version}-{digest[:8]}"


def is_quick(case):
    return int(case.key, 16) % QUICK_SHARE == 0


@pytest.fixture(scope="module")
def exports(request):
    """Gives a case's folder. The first call for a version exports all its cases in one process."""
    folders = {}

    def export(version, case):
        if version not in folders:
            folder = folders[version] = folder_of(version)
            keys = [
                key
                for key, each in CASES.items()
                if version in each.versions
                and (is_quick(each) or request.config.getoption("--full"))
                and not (folder / key).exists()
            ]
            if keys:
                command = [paddle_python(version), ORACLE, folder, *keys]
                environment = os.environ | {"OMP_NUM_THREADS": "1"}
                done = subprocess.run(command, env=environment, capture_output=True, text=True)
                assert done.returncode == 0, done.stdout[-300:] + done.stderr[-2000:]
        error = folders[version] / case.key / "error.txt"
        assert not error.exists(), f"Paddle fails on this case: {error.read_text()}"
        return error.parent

    return export


def feeds_of(case):
    feeds = case.arrays()
    for name, recipe in case.inputs.items():
        if recipe.lod:
            feeds[f"{name}.lod"] = np.array(recipe.lod, np.int64)
    return feeds


def assert_same(got, want, label):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), label
    if want.dtype.kind == "f":
        tolerance = TOLERANCES[want.dtype.name]
        np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=label)
    else:
        np.testing.assert_array_equal(got, want, label)


@pytest.mark.parametrize(
    ("version", "case"),
    [
        pytest.param(
            version,
            case,
            id=f"{version} {case.title}",
            marks=() if is_quick(case) else pytest.mark.slow,
        )
        for case in CASES.values()
        for version in case.versions
    ],
)
def test_gives_paddles_results(exports, version, case):
    feeds = feeds_of(case)
    recorded = sorted(exports(version, case).glob("*.npz"))
    assert recorded
    for results in recorded:
        expected = list(np.load(results).values())
        for device, options in SETTINGS:
            session = oarlock.Session(results.with_suffix(""), device, 1, options=options)
            outputs = session.run({x.name: feeds[x.name] for x in session.inputs})
            assert len(outputs) == len(expected)
            for number, (got, want) in enumerate(zip(outputs.values(), expected, strict=True)):
                assert_same(got, want, f"output {number} of {results.stem} on {device}")


@pytest.mark.slow
def test_every_operator_has_a_case(exports):
    exported = {
        operation.name
        for version in (OLD, NEW)
        for case in CASES.values()
        if version in case.versions
        for operation in oarlock.load_program(exports(version, case) / "fixed").operations
    }
    defined = {op.name for op in oarlock.operators() if op.name.startswith("paddle.")}
    assert {name.removeprefix("paddle.") for name in defined - exported} <= NOT_PADDLES
