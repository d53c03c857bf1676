"""Sizes that no memory bounds: huge windows, and huge axes beside an empty one."""

import numpy as np
import pytest

import oarlock
from support.programs import ProgramText


def ones(*dims):
    return np.ones(dims, np.float32)


def session_for(program, *results):
    program.output(*results)
    return oarlock.Session(str(program).encode(), threads=2)


def run(program, *results):
    (y,) = session_for(program, *results).run(program.inputs).values()
    return y


def window(axes, **changes):
    return {"strides": [1] * axes, "dilations": [1] * axes, "pads": [0] * 2 * axes, **changes}


def test_a_filter_gradient_refuses_a_padded_image_whose_bytes_overflow():
    program, most = ProgramText(), 2**31 - 1
    operands = [program.input(ones(1, 1, 1, 1)), program.input(ones(1, 2, 2, 1))]
    operands.append(program.constant(np.int64([1, 1])))
    attributes = window(2, strides=[most] * 2, pads=[most, most, 0, 0])
    with pytest.raises(oarlock.Error, match="conv_filter_gradient.*with its padding.*too large"):
        run(program, *program.op("tensor.conv_filter_gradient", operands, attributes))


def test_a_chain_refuses_a_huge_image_between_its_layers():
    program = ProgramText()
    x = program.input(ones(1, 1, 1, 1), [1, None, None, 1])
    for attributes in (window(2, pads=[2**20] * 4), window(2, strides=[2**20] * 2)):
        (x,) = program.op("tensor.conv", [x, program.constant(ones(1, 1, 1, 1))], attributes)
    with pytest.raises(oarlock.Error, match="cpu.conv_chain.*a layer's result.*too large"):
        run(program, x)


def test_a_volume_without_columns_gives_its_bias():
    program = ProgramText()
    operands = [program.input(ones(1, 1, 2**36, 0, 1)), program.constant(ones(1, 1, 1, 1, 1))]
    operands.append(program.constant(np.float32([3])))
    attributes = window(3, strides=[1, 2**20, 1], pads=[0, 0, 1, 0, 0, 0])
    y = run(program, *program.op("tensor.conv", operands, attributes))
    np.testing.assert_array_equal(y, 3 * ones(1, 1, 2**16, 1, 1), strict=True)


def test_an_empty_filter_is_not_cropped():
    program = ProgramText()
    x = program.input(ones(0, 1, 1, 0))
    (filter,) = program.define(f"builtin.constant [] : f32[{2**40},3,1,0]")
    program.output(*program.op("tensor.conv", [x, filter], window(2, pads=[1, 0, 1, 0])))
    assert f"f32[{2**40},3,1,0]" in str(
        oarlock.run_passes(str(program).encode(), ["cpu-crop-filters"])
    ).replace(" ", "")


def test_a_transposed_layer_with_too_many_biases_to_keep_goes_to_reference():
    program, weights = ProgramText(), np.arange(2**14, dtype=np.float32)
    operands = [program.input(ones(1, 1, 1)), program.input(weights.reshape(-1, 1, 1))]
    attributes = window(1, strides=[4096], output_padding=[0])
    session = session_for(program, *program.op("tensor.conv_transpose", operands, attributes))
    assert [step.backend for step in session.placement] == ["reference"]
    (y,) = session.run(program.inputs).values()
    np.testing.assert_array_equal(y, weights.reshape(1, 1, -1), strict=True)


@pytest.mark.parametrize(
    ("kind", "want"), [("sum", 0), ("prod", 1), ("max", -np.inf), ("mean", np.nan)]
)
def test_a_reduction_of_nothing_needs_no_memory_for_its_other_axes(kind, want):
    program = ProgramText()
    x = program.input(ones(0, 3, 2**40))
    y = run(program, *program.op("tensor.reduce", [x], {"kind": kind, "axes": [0, 2]}))
    np.testing.assert_array_equal(y, np.full(3, want, np.float32), strict=True)


@pytest.mark.parametrize("kind", ["nearest", "linear", "cubic"])
def test_a_resize_whose_sources_lie_at_infinity_reads_the_last_pixel(kind):
    program = ProgramText()
    operands = [program.input(np.float32([[[3], [5]]])), program.constant(np.int64([10]))]
    attributes = {"kind": kind, "coordinates": "asymmetric", "scales": [2e-38]}
    y = run(program, *program.op("tensor.resize", operands, attributes))
    assert y.ravel().tolist() == [3] + [5] * 9
