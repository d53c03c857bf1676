"""Compares the reference backend with the NumPy oracles."""

import numpy as np
import numpy_image_oracle  # noqa: F401  (registers its oracles)
from numpy_oracle import ORACLES

from support.compare import assert_close
from support.programs import run_on_reference
from support.samples import STATIC_INPUTS


def expected(sample):
    """Floats are computed in double precision, and rounded to the dtype of the operands."""
    floats = [x.dtype for x in sample.operands if x is not None and x.dtype.kind == "f"]
    name = sample.operator.name.removeprefix("tensor.")
    wide = [
        x.astype(float) if x is not None and x.dtype.kind == "f" else x for x in sample.operands
    ]
    with np.errstate(all="ignore"):
        results = ORACLES[name](*wide, **sample.attributes)
        results = [np.asarray(y) for y in (results if isinstance(results, tuple) else [results])]
        if not floats or name == "cast":
            return results
        # An empty window gives the lowest value of the result's own dtype.
        lowest = np.finfo(float).min, np.finfo(floats[0]).min
        narrow = lambda y: np.where(y == lowest[0], lowest[1], y).astype(floats[0])
        return [narrow(y) if y.dtype.kind == "f" else y for y in results]


def check(sample, form=STATIC_INPUTS):
    program = sample.program(form)
    results = run_on_reference(program, program.inputs)
    for got, want in zip(results, expected(sample), strict=True):
        assert_close(got, want, f"{sample.operator.name} {sample.line} with {form}")
