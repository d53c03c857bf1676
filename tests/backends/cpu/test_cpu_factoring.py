"""Which convolutions cpu-factor-convolutions takes apart. The harness checks their values."""

import numpy as np
import pytest

import oarlock
from support.compare import assert_close
from support.programs import ProgramText, run_on_reference

NUMBERS = np.random.default_rng(0)


def floats(*dims):
    return NUMBERS.uniform(-1, 1, dims).astype(np.float32)


def image(program, height, width, channels):
    return program.input(floats(1, height, width, channels), [None, None, None, channels])


def conv(program, x, inputs, outputs, size=3, **changes):
    window = {"strides": [1, 1], "dilations": [1, 1], "pads": [size // 2] * 4, **changes}
    filter = program.constant(floats(outputs, size, size, inputs) / 8)
    return program.op("tensor.conv", [x, filter], window)[0]


def enlarge(program, x, **changes):
    attributes = {"kind": "nearest", "coordinates": "asymmetric", "scales": [2.0, 2.0], **changes}
    return program.op("tensor.resize", [x], attributes)[0]


def factored_operators(program):
    ops = oarlock.run_passes(str(program).encode(), ["cpu-factor-convolutions"]).operations
    return [op.name for op in ops if not op.name.startswith("builtin.")]


def pyramid(fine_size, coarse_size):
    program = ProgramText()
    lateral = conv(program, image(program, *fine_size, 4), 4, 64, size=1)
    above = enlarge(program, image(program, *coarse_size, 64))
    program.output(conv(program, program.op("tensor.add", [lateral, above])[0], 64, 8))
    return program


def test_a_pyramid_level_is_never_made():
    assert factored_operators(pyramid((4, 4), (2, 2))) == ["cpu.factored_conv"]


def test_a_narrow_part_and_the_activation_join_the_terms():
    program = ProgramText()
    parts = [image(program, 4, 4, 1), enlarge(program, image(program, 2, 2, 64))]
    x = conv(program, program.op("tensor.concat", parts, {"axis": 3})[0], 65, 64)
    program.output(*program.op("tensor.relu", [x]))
    assert factored_operators(program) == ["cpu.factored_conv"]
    (got,) = oarlock.Session(str(program).encode()).run(program.inputs).values()
    assert_close(got, run_on_reference(program, program.inputs)[0], tolerance=1e-5)


def test_a_term_of_one_row_still_broadcasts():
    program = pyramid((1, 6), (2, 3))
    (got,) = oarlock.Session(str(program).encode()).run(program.inputs).values()
    assert_close(got, run_on_reference(program, program.inputs)[0], tolerance=1e-5)


def test_terms_of_different_sizes_are_an_error():
    program = pyramid((5, 4), (2, 2))
    with pytest.raises(oarlock.Error, match="cpu.factored_conv.*sizes 5 and 4 cannot be added"):
        oarlock.Session(str(program).encode()).run(program.inputs)


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (3, ["tensor.conv", "cpu.factored_conv", "tensor.add"]),
        (1, ["tensor.conv", "tensor.conv", "tensor.resize", "tensor.add"]),
    ],
)
def test_an_enlarged_part_leaves_the_concatenation(size, expected):
    program = ProgramText()
    parts = [enlarge(program, image(program, 2, 2, 64)), image(program, 4, 4, 16)]
    program.output(conv(program, program.op("tensor.concat", parts, {"axis": 3})[0], 80, 8, size))
    assert factored_operators(program) == expected


@pytest.mark.parametrize(
    ("resize", "window"),
    [
        ({"kind": "linear"}, {}),
        ({"scales": [3.0, 3.0]}, {}),
        ({"scales": [1.0, 1.0]}, {}),
        ({"coordinates": "half_pixel"}, {}),
        ({}, {"strides": [2, 2]}),
        ({}, {"dilations": [2, 2]}),
        ({}, {"pads": [0, 0, 2, 2]}),
    ],
)
def test_other_resizes_and_windows_are_left_alone(resize, window):
    program = ProgramText()
    x = enlarge(program, image(program, 4, 4, 64), **resize)
    program.output(conv(program, x, 64, 8, **window))
    assert factored_operators(program) == ["tensor.resize", "tensor.conv"]
