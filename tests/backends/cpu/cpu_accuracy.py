"""The vector maths against double precision, over the whole range of floats."""

import math

import numpy as np

import oarlock

erf = np.vectorize(math.erf)
erfc = np.vectorize(math.erfc)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu_tanh(x):
    return x * sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))


# The operation, its exact value, and whether the error is measured against x instead of the
# value, which for GELU vanishes far faster than its polynomials can follow.
FUNCTIONS = {
    "exp": ("exp(%x)", np.exp, False),
    "log": ("log(%x)", np.log, False),
    "log1p": ("log1p(%x)", np.log1p, False),
    "tanh": ("tanh(%x)", np.tanh, False),
    "erf": ("erf(%x)", erf, False),
    "sigmoid": ("sigmoid(%x)", sigmoid, False),
    "silu": ("silu(%x)", lambda x: x * sigmoid(x), False),
    "gelu": ("gelu(%x)", lambda x: x * erfc(-x / math.sqrt(2)) / 2, True),
    "gelu_tanh": ("gelu(%x) {approximate = true}", gelu_tanh, True),
}
RELATIVE_ERROR = 5e-7
# Denormals are flushed, in results and on the way to them.
ABSOLUTE_ERROR = 1e-36


def accuracy_failure(name):
    operation, exact, against_x = FUNCTIONS[name]
    text = f"""%x = builtin.input {{name = "x"}} : f32[?]
        %y = tensor.{operation}
        builtin.output(%y) {{name = "y"}}"""
    sizes = np.concatenate(
        [np.linspace(0, 12, 30_000), np.linspace(12, 110, 10_000), np.geomspace(1e-30, 3e38, 5_000)]
    )
    x = np.concatenate([sizes, -sizes]).astype(np.float32)
    got = oarlock.Session(text.encode(), strict=True).run([x])["y"]
    with np.errstate(all="ignore"):
        want = exact(x.astype(float))
        allowed = RELATIVE_ERROR * np.abs(x if against_x else want) + ABSOLUTE_ERROR
        same = (got == want.astype(np.float32)) | (np.isnan(got) & np.isnan(want))
        wrong = ~(same | ((np.abs(got - want) <= allowed) & np.isfinite(want)))
    if wrong.any():
        return f"{wrong.sum()} wrong, first {got[wrong][0]} for {want[wrong][0]} at {x[wrong][0]}"
    return None
