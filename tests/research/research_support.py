"""What the tests of Python dialects, functions and .oar files share."""

import numpy as np

import oarlock
from oarlock import ir

X = np.array([1, -2, 3], np.float32)
VECTOR = ir.TensorType("f32", (None,))


def text(body, before=""):
    """A program that computes %y from the vector %x."""
    lines = [before, '%x = builtin.input {name = "x"} : f32[?]', body]
    return "\n".join([*filter(None, lines), 'builtin.output(%y) {name = "y"}\n']).encode()


def program(body, before=""):
    return oarlock.load_program(text(body, before))


def run(model, x=X, **settings):
    (y,) = oarlock.Session(model, **settings).run([x]).values()
    return y


def names(model):
    return [op.name for op in model.body.walk() if not op.name.startswith("builtin.")]


def only(block, name):
    (op,) = block.walk(name)
    return op
