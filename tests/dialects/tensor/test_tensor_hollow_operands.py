"""A tensor without elements costs nothing, however long its other axes. Nor may using one."""

import numpy as np
import pytest

import oarlock
from support.samples import FORMS, parse_sample, tensor_operators

OPERATORS = tensor_operators()
LONG = 2**20
WINDOW = "strides = [1, 1], dilations = [1, 1], pads = [0, 0, 0, 0]"
HOLLOW = f"f32[1,{LONG},{LONG},0]"
CROPPED = f"pads = [{LONG - 1}, {LONG - 1}, 0, 0], output_padding = [0, 0]"


@pytest.mark.parametrize("device", ["reference", "cpu"])
@pytest.mark.parametrize("form", FORMS[:2])
@pytest.mark.parametrize(
    ("name", "line", "want"),
    [
        ("conv", f"{HOLLOW}, {HOLLOW}, f32[1] = [7] {{{WINDOW}}}", [[[[7]]]]),
        (
            "conv_transpose",
            f"f32[1,1,1,0], {HOLLOW}, f32[1] = [7] {{{WINDOW}, {CROPPED}}}",
            [[[[7]]]],
        ),
    ],
)
def test_long_axes_of_an_empty_operand_are_not_walked(device, form, name, line, want):
    program = parse_sample(OPERATORS[name], line).program(form)
    session = oarlock.Session(str(program).encode(), device, memory_limit=1 << 20)
    np.testing.assert_array_equal(*session.run(program.inputs).values(), want)
