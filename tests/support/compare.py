"""Comparing results."""

import numpy as np

# A few roundings of each float type.
TOLERANCES = {np.dtype("f2"): 1e-3, np.dtype("f4"): 2e-6, np.dtype("f8"): 1e-13}


def assert_close(got, want, label="", tolerance=None):
    """A float may be off by this share of itself, plus of the largest element (up to 10)."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape), label
    if want.dtype.kind != "f":
        np.testing.assert_array_equal(got, want, label)
        return
    tolerance = tolerance or TOLERANCES[want.dtype]
    got, want = got.astype(float), want.astype(float)
    scale = min(np.abs(want[np.isfinite(want)]).max(initial=0), 10)
    np.testing.assert_allclose(got, want, tolerance, tolerance * scale, err_msg=label)
