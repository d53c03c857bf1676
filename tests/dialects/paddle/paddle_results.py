"""Compares outputs with the results that Paddle recorded for a case."""

import numpy as np

# Paddle's float64 kernels use float32 constants and attributes in places.
TOLERANCES = {"float16": 1e-3, "float32": 1e-5, "float64": 1e-6}


def assert_same(got, want, label):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), label
    if want.dtype.kind == "f":
        tolerance = TOLERANCES[want.dtype.name]
        np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=label)
    else:
        np.testing.assert_array_equal(got, want, label)


def assert_all_same(outputs, results, runner):
    expected = np.load(results).values()
    for number, (got, want) in enumerate(zip(outputs.values(), expected, strict=True)):
        assert_same(got, want, f"output {number} of {results.stem} on {runner}")
