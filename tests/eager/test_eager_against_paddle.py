"""Values, dtypes, gradients, node names, signatures and autograd's rules, against Paddle 3.3.1."""

import inspect
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from eager_cases import CASES, SIZES, observe
from eager_scenarios import SCENARIOS

import oarlock
from project import ROOT, paddle_python
from running import run_process

HEADER = (ROOT / "runtime/api/include/oarlock/functions.hpp").read_text()
DECLARED = dict(re.findall(r"OARLOCK_API [^(]*?(\w+)\(([^;]*)\);", HEADER))
RANDOM = {"seed", "rand", "uniform", "randn", "randint", "randperm"}
# Paddle composes these in Python, or calls another operator for them.
OTHER_NODES = re.compile(r"^(var|std)\(|\[.*(rows|row_mask)\b|cube\[mask|\[\[2")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("eager") / "paddle.pickle"
    run_process(
        paddle_python("3.3.1"), Path(__file__).with_name("eager_oracle.py"), path, *DECLARED
    )
    return pickle.loads(path.read_bytes())


def assert_same(got, want, where="result"):
    if isinstance(want, Exception):
        raise want
    if isinstance(want, np.ndarray):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), where
        scale = max(1, np.abs(want).max(initial=0)) if want.dtype.kind == "f" else 0
        np.testing.assert_allclose(got, want, 0, 1e-5 * scale, err_msg=where)
    elif isinstance(want, set):  # Kinds of exception, of which oarlock's may be several at once.
        assert isinstance(got, set) and got >= want and bool(got) == bool(want), where
    elif isinstance(want, dict):
        assert got.keys() == want.keys(), where
        for key in want:
            assert_same(got[key], want[key], f"{where}[{key}]")
    elif isinstance(want, (list, tuple)):
        assert len(got) == len(want), f"{where}: {got} for {want}"
        for index, (ours, theirs) in enumerate(zip(got, want)):
            assert_same(ours, theirs, f"{where}[{index}]")
    else:
        assert got == want, where


@pytest.mark.parametrize("case", CASES)
def test_a_function_gives_paddles_results_and_gradients(recorded, case):
    for n in SIZES:
        got, want = observe(oarlock, case, n), recorded["cases"][case, n]
        if OTHER_NODES.search(case) and not isinstance(want, Exception):
            assert got.pop("node") and want.pop("node")
        assert_same(got, want, f"size {n}")


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_scenario_goes_as_in_paddle(recorded, name):
    assert_same(SCENARIOS[name](oarlock), recorded["scenarios"][name])


def test_the_cases_call_every_function():
    called = {name for case in CASES for name in re.findall(r"(\w+)\(", case)}
    assert len(DECLARED) >= 120 and DECLARED.keys() - called == RANDOM


def test_python_has_the_parameters_of_the_header():
    for name, listed in DECLARED.items():
        declared = re.findall(r"(\w+)( = [^,]+)?(?:,|$)", " ".join(listed.split()))
        parameters = inspect.signature(getattr(oarlock, name)).parameters.values()
        assert [(p.name, p.default is not p.empty) for p in parameters] == [
            (parameter, bool(default)) for parameter, default in declared
        ]
        assert getattr(oarlock, name).__doc__.endswith(".")


def test_parameters_and_defaults_start_as_paddles_do(recorded):
    differing = {}
    for name, theirs in recorded["parameters"].items():
        parameters = inspect.signature(getattr(oarlock, name)).parameters.values()
        ours = [(p.name,) if p.default is p.empty else (p.name, p.default) for p in parameters]
        if ours != theirs[: len(ours)]:
            differing[name] = ours, theirs
    assert differing == {}
