"""Gradients at kinks, optimisers and whole networks, against Paddle 3.3.1."""

import collections
import pickle
from pathlib import Path

import numpy as np
import pytest
from training_cases import FIRST_HALF, KINKS, OPTIMIZERS, SECOND_HALF, kink_gradients, optimized

import oarlock
from project import paddle_python
from running import run_process
from support.compare import assert_close


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    for case in OPTIMIZERS:
        half = optimized(FUNCTIONS, oarlock.optimizer, case, FIRST_HALF)
        oarlock.save(half, folder / f"{case}.oarlock")
    run_process(paddle_python("3.3.1"), Path(__file__).with_name("training_oracle.py"), folder)
    return folder


@pytest.fixture(scope="module")
def paddles(folder):
    return pickle.loads((folder / "results.pickle").read_bytes())


def parameter(array, name):
    tensor = oarlock.to_tensor(array, stop_gradient=False)
    tensor.name = name
    return tensor


def adaptive_max_pool2d(x, size):
    operands = [x.transpose([0, 2, 3, 1]), oarlock.to_tensor([size, size])]
    return oarlock.call_operator("tensor.adaptive_pool", *operands, kind="max")


class Functions(collections.UserDict):
    """Where oarlock has no function of Paddle's name, Paddle's operator is called."""

    def __missing__(self, name):
        if name in ("x", "y"):
            raise KeyError(name)
        if hasattr(oarlock, name):
            return getattr(oarlock, name)
        return lambda x: oarlock.call_operator(f"paddle.{name}", x)


FUNCTIONS = Functions(parameter=parameter, adaptive_max_pool2d=adaptive_max_pool2d)


@pytest.mark.parametrize("formula", KINKS)
def test_ties_kinks_and_overflows(paddles, formula):
    for got, want in zip(kink_gradients(FUNCTIONS, formula), paddles[formula], strict=True):
        np.testing.assert_allclose(got, want, 1e-5, 1e-6)


def assert_same_parameters(got, wanted):
    for name in ("weight", "bias"):
        assert_close(got[name], wanted[name], tolerance=1e-5)


@pytest.mark.parametrize("case", OPTIMIZERS)
def test_optimizers(paddles, case):
    assert_same_parameters(optimized(FUNCTIONS, oarlock.optimizer, case), paddles[case])


@pytest.mark.parametrize("case", OPTIMIZERS)
def test_each_resumes_from_the_others_checkpoint(folder, paddles, case):
    start = oarlock.load(folder / f"{case}.paddle")
    resumed = optimized(FUNCTIONS, oarlock.optimizer, case, SECOND_HALF, start)
    assert_same_parameters(resumed, paddles[case])
    assert_same_parameters(paddles[case, "resumed"], paddles[case])
    assert resumed["state"].keys() == paddles[case, "resumed"]["state"].keys()


@pytest.mark.parametrize("case", OPTIMIZERS)
def test_resuming_changes_no_bit(folder, case):
    start = oarlock.load(folder / f"{case}.oarlock")
    resumed = optimized(FUNCTIONS, oarlock.optimizer, case, SECOND_HALF, start)
    np.testing.assert_equal(resumed, optimized(FUNCTIONS, oarlock.optimizer, case))


@pytest.mark.parametrize("network", ["segmenter", "reader"])
def test_a_saved_network_has_the_gradients_that_it_had_in_paddle(folder, paddles, network):
    x, y, seed, wanted = paddles[network]
    model = oarlock.Model(folder / network)
    x = oarlock.to_tensor(x, stop_gradient=False)
    result = model(x)
    assert_close(result.numpy(), y, tolerance=1e-5)
    result.backward(oarlock.to_tensor(seed))
    gradients = {name: p.grad.numpy() for name, p in [*model.named_parameters(), ("x", x)]}
    assert gradients.keys() == wanted.keys()
    # Some gradients cancel to zero, and have no scale of their own.
    for name, want in wanted.items():
        scale = max(abs(want).max(), 0.1)
        np.testing.assert_allclose(gradients[name], want, 0, 2e-5 * scale, err_msg=name)
