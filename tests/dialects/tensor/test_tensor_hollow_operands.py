"""A tensor without elements costs nothing, however long its other axes. Nor may using one."""

import numpy as np
import pytest

import oarlock
from support.samples import FORMS, parse_sample, tensor_operators

OPERATORS = tensor_operators()
LONG = 2**20
WIDEST = 2**31 - 1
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
        (
            "pool",
            f'f32[1,{WIDEST},0,1] {{kind = "mean", count_padding = true, kernel = [{WIDEST}, 1], '
            f"{WINDOW}, pads = [0, 0, 0, 999]}}",
            np.zeros((1, 1, 999, 1)),
        ),
    ],
)
def test_long_axes_of_an_empty_operand_are_not_walked(device, form, name, line, want):
    program = parse_sample(OPERATORS[name], line).program(form)
    session = oarlock.Session(str(program).encode(), device, memory_limit=1 << 20)
    np.testing.assert_array_equal(*session.run(program.inputs).values(), want)


def test_a_filter_without_channels_may_have_unknown_sizes():
    text = f"""%x = builtin.input {{name = "x"}} : f32[1,2,2,0]
        %filter = builtin.input {{name = "filter"}} : f32[?,?,?,0]
        %y = tensor.conv(%x, %filter) {{{WINDOW}}}
        builtin.output(%y) {{name = "y"}}"""
    inputs = [np.ones((1, 2, 2, 0), np.float32), np.ones((3, 2, 2, 0), np.float32)]
    assert oarlock.Session(text.encode()).run(inputs)["y"].tolist() == [[[[0, 0, 0]]]]


@pytest.mark.parametrize("device", ["reference", "cpu"])
def test_a_window_may_have_more_cells_of_padding_than_an_integer_counts(device):
    size, pads, ones = [2**22] * 3, [2**22 - 1] * 3 + [0] * 3, [1] * 3
    window = f"kernel = {size}, strides = {ones}, dilations = {ones}, pads = {pads}"
    line = f'f32[1,1,1,1,1] = [3] {{kind = "mean", count_padding = true, {window}}}'
    program = parse_sample(OPERATORS["pool"], line).program()
    (y,) = oarlock.Session(str(program).encode(), device).run(program.inputs).values()
    assert y.item() == 3 / 2**66
