"""Loads and runs the models of these tests."""

import numpy as np
import pytest
from paddle_files import Model, noise

import oarlock


def load(model, weights=None):
    if isinstance(model, Model):
        return oarlock.load_program(model.graph_bytes(), model.weights_bytes())
    return oarlock.load_program(model, weights)


def run(model, weights=None, **inputs):
    session = oarlock.Session(load(model, weights), device="reference", threads=1)
    return session.run({name: np.asarray(value) for name, value in inputs.items()})


def load_error(model, weights=None):
    with pytest.raises(oarlock.Error) as caught:
        load(model, weights)
    assert caught.value.code != "internal"
    return str(caught.value)


def assert_same(got, want):
    want = np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)


def assert_computes_affine(model, source, weights=None):
    x = noise(2, 4, seed=9)
    assert_same(run(source, weights, x=x)["y"], x @ model.weights["w"] + model.weights["b"])
