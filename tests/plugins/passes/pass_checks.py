"""Checks what passes make of a program in the text form, and that its results stay the same.

The programs are abridged: operators lack their dialect, inputs and outputs their names, and
`constant random` stands for seeded weights.
"""

import itertools
import re

import numpy as np

import oarlock

BUILTIN = {"input", "output", "constant", "yield"}
TO_LAST = "{perm = [0, 2, 3, 1]}"
TO_FIRST = "{perm = [0, 3, 1, 2]}"


def window(pad=0, stride=1, dilation=1, **others):
    """The attributes of a 2-D window. `pad` is one number or all four."""
    pads = [pad] * 4 if isinstance(pad, int) else list(pad)
    attrs = {"pads": pads, "strides": [stride] * 2, "dilations": [dilation] * 2, **others}
    return "{" + ", ".join(f"{name} = {value}" for name, value in attrs.items()) + "}"


def spelled_out(abridged):
    rng = np.random.default_rng(0)
    numbers = itertools.count()

    def weights(match):
        shape = [int(dim) for dim in re.findall(r"\d+", match[1])]
        values = rng.uniform(0.25, 1, shape) * rng.choice([-1, 1], shape)
        return f'x"{np.asarray(values, np.float32).tobytes().hex()}" : f32{match[1]}'

    def qualified(match):
        return f"{match[1]}{'builtin' if match[2] in BUILTIN else 'tensor'}.{match[2]}"

    text = re.sub(r"random : f32(\[[\d, ]*\])", weights, abridged)
    text = re.sub(r"%(\w+) = input", r'%\1 = input {name = "\1"}', text)
    text = re.sub(r"output\(%\w+\)", lambda m: f'{m[0]} {{name = "y{next(numbers)}"}}', text)
    text = re.sub(r"(?m)^(\s*(?:%[%\w, ]+= )?)([a-z_0-9]+)\b(?!\.)", qualified, text)
    return "oir 1\n" + text


def load(abridged):
    return oarlock.load_program(spelled_out(abridged).encode())


def operators_of(program):
    """The tensor operators in order. Each region around one shows as a `>`."""
    return " ".join(
        ">" * op.depth + op.name.removeprefix("tensor.")
        for op in program.operations
        if not op.name.startswith("builtin.")
    )


def run(program, inputs, device="reference", passes="off"):
    """An input that is a tuple is the shape of seeded floats."""
    rng = np.random.default_rng(1)
    arrays = [
        rng.normal(size=item).astype(np.float32) if isinstance(item, tuple) else item
        for item in inputs
    ]
    session = oarlock.Session(program, device, threads=1, options={"passes": passes})
    return list(session.run(arrays).values())


def assert_same_results(program, optimised, inputs, *settings):
    for got, want in zip(run(optimised, inputs, *settings), run(program, inputs), strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        largest = np.abs(want[np.isfinite(want)].astype(float)).max(initial=1)
        np.testing.assert_allclose(got, want, rtol=0, atol=2e-5 * largest)


def check(abridged, expected, *input_sets, passes=None):
    """`expected` lists the operators that remain; None means all of them. Gives the new text."""
    program = load(abridged)
    if passes:
        optimised = oarlock.run_passes(program, passes, "reference")
    else:
        optimised = oarlock.optimize(program, "reference")
    wanted = operators_of(program) if expected is None else expected
    assert operators_of(optimised) == wanted, str(optimised)
    for inputs in input_sets:
        assert_same_results(program, optimised, inputs)
    return str(optimised)
