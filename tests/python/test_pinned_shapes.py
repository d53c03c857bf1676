"""Pinning an input's shape."""

import numpy as np
import pytest

import oarlock
from running import DIGITS_MODEL, DIGITS_SAMPLE, command, identity

SAMPLE = np.load(DIGITS_SAMPLE)


def test_a_pinned_model_gives_the_same_result_and_knows_its_output():
    (want,) = oarlock.Session(DIGITS_MODEL).run([SAMPLE]).values()
    session = oarlock.Session(DIGITS_MODEL, shapes={"image": SAMPLE.shape})
    assert tuple(session.outputs[0].shape) == want.shape
    np.testing.assert_allclose(*session.run([SAMPLE]).values(), want, atol=1e-5)


def test_only_the_pinned_dimensions_bind():
    session = oarlock.Session(identity("f32[?,?,4]").encode(), shapes={"x": [2, None, -1]})
    assert tuple(session.inputs[0].shape) == (2, None, 4)
    assert session.run([np.zeros((2, 7, 4), np.float32)])["y"].shape == (2, 7, 4)
    with pytest.raises(oarlock.Error, match="input 'x' has the wrong shape"):
        session.run([np.zeros((3, 7, 4), np.float32)])


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"z": [1, 4]}, "no input 'z'; its inputs are x"),
        ({"x": [1]}, r"input 'x' is \[\?, 4\] and cannot have the shape \[1\]"),
        ({"x": [1, 5]}, "cannot have the shape"),
        ({"x": [-2, 4]}, "shapes must be a dict"),
        ({"x": "1,4"}, "shapes must be a dict"),
        ([1, 4], "shapes must be a dict"),
    ],
)
def test_a_pin_that_does_not_fit_is_named(shapes, message):
    with pytest.raises(oarlock.Error, match=message):
        oarlock.Session(identity("f32[?,4]").encode(), shapes=shapes)


def test_the_command_pins():
    arguments = ["run", DIGITS_MODEL, "--input", DIGITS_SAMPLE, "--pin", "image=1,1,32,8"]
    assert "wrong shape" in command(*arguments, status=1).stderr
