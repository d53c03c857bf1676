"""Values that only a run can reject, and corners whose answers are spelt out."""

import numpy as np
import pytest

import oarlock
from support.programs import ProgramText, reference_session, run_on_reference
from support.samples import parse_sample, tensor_operators

OPERATORS = tensor_operators()
GRID = 'kind = "linear", align_corners = true'
RNN = "f32[2,1,3], f32[4,3], f32[4,4], none, none, none, none"


def run(name, line):
    program = parse_sample(OPERATORS[name], line).program()
    return run_on_reference(program, program.inputs)[0]


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("gather", "f32[3,2], i64[1] = [3] {axis = 0}", "index 3 is out of range for axis 0"),
        ("gather", "f32[3,2], i32[1] = [-3] {axis = 1}", "index -3 is out of range for axis 1"),
        ("gather", "f32[0,2], i64[] = [0] {axis = 0}", "index 0 is out of range"),
        ("gather", "f32[3], i64[] = [-9223372036854775808] {axis = 0}", "out of range"),
        ("gather_elements", "f32[2,2], i64[1,1] = [2] {axis = 1}", "index 2 is out of range"),
        ("gather_nd", "f32[5,2], i64[2] = [4, 2]", r"axis 1 of shape \[5, 2\]"),
        ("scatter_elements", "f32[2], i64[1] = [2], f32[1] {axis = 0}", "index 2 is out of range"),
        ("scatter_nd", "f16[2], i64[1] = [-3], f16[]", "index -3 is out of range"),
        ("div", "i64[2], i64[2] = [1, 0]", "divided by zero"),
        ("floor_div", "u8[2], u8[] = [0]", "divided by zero"),
        ("mod", "i32[2], i32[] = [0]", "divided by zero"),
        ("pow", "i32[] = [0], i32[] = [-1]", "divided by zero"),
        ("reduce", 'i64[0] {kind = "mean", axes = [0]}', "no mean of no integers"),
        ("rnn", RNN + ', i64[1] = [3] {cell = "tanh"}', "length 3, but there are 2 time steps"),
        ("rnn", RNN + ', i64[1] = [-1] {cell = "tanh"}', "length -1"),
        ("neg", "u64[1]", "on u64"),
    ],
)
def test_a_bad_value_is_an_error_that_names_the_operator(name, line, message):
    with pytest.raises(oarlock.Error, match=f"tensor.{name}.*{message}"):
        run(name, line)


def test_a_session_works_after_an_error():
    program = parse_sample(OPERATORS["gather"], "i64[2] = [7, 8], i64[] {axis = 0}").program()
    session, x = reference_session(program), program.inputs["x0"]
    with pytest.raises(oarlock.Error, match="out of range"):
        session.run([x, np.array(2)])
    assert list(session.run([x, np.array(1)]).values()) == [8]


@pytest.mark.parametrize(
    ("name", "line", "want"),
    [
        ("div", "i64[] = [-9223372036854775808], i64[] = [-1]", -(2**63)),
        ("mod", "i64[] = [-9223372036854775808], i64[] = [-1]", 0),
        ("floor_div", "f64[] = [1], f64[] = [0.1]", 9),
        ("round", "f32[4] = [0.5, 1.5, 2.5, -1.5]", [0, 2, 2, -2]),
        # Just above a tie of f16, by less than f32 can tell.
        ("cast", "f64[] = [1.0004882812501] {to = f16[]}", 1 + 2**-10),
        ("cast", "f64[2] = [1e300, -1e-300] {to = f16[]}", [np.inf, 0]),
        ("cast", "f64[] = [9223372036854775808.0] {to = i64[]}", 2**63 - 1),
        ("cast", "i64[] = [9007199254740993] {to = i64[]}", 2**53 + 1),
        ("reduce", 'f32[3] = [1e8, 1, -1e8] {kind = "sum", axes = [0]}', 1),
        ("reduce", 'u8[2] = [255, 253] {kind = "mean", axes = [0]}', 254),
        ("reduce", 'i8[0] {kind = "min", axes = [0]}', 127),
        ("reduce", 'bool[0] {kind = "min", axes = [0]}', True),
        (
            "grid_sample",
            f'f32[1,2,1] = [3, 5], f32[1,3,1] = [nan, inf, -1e30] {{{GRID}, padding = "border"}}',
            [[[0], [5], [3]]],
        ),
        (
            "grid_sample",
            f'f32[1,2,1] = [3, 5], f32[1,3,1] = [nan, inf, -1e30] {{{GRID}, padding = "zeros"}}',
            [[[0], [0], [0]]],
        ),
        (
            "resize",
            'f32[1,2,1] = [3, 5], i64[1] = [3] {kind = "linear", coordinates = "asymmetric", '
            "scales = [2e-38]}",
            [[[3], [5], [5]]],
        ),
        (
            "pool",
            'f32[1,2,1] = [3, 5] {kind = "mean", kernel = [2147483647], strides = [2147483647], '
            "dilations = [1], pads = [2147483640, 5]}",
            [[[4]]],
        ),
    ],
)
def test_corner(name, line, want):
    assert run(name, line).tolist() == want


@pytest.mark.parametrize("source", ["?", "i1", "i2", "i4", "i8", "u1", "f2", "f4", "f8"])
def test_every_pair_of_dtypes_converts(source):
    # Longer than the chunks in which elements are converted.
    x = np.resize(np.array([0, 1, 2.75, 100, 127]), 700).astype(source)
    targets = [np.dtype(code) for code in ["?", "i1", "i2", "i4", "i8", "u1", "f2", "f4", "f8"]]
    program = ProgramText()
    value = program.input(x)
    for target in targets:
        program.output(*program.op("tensor.cast", [value], {"to": target}))
    for got, target in zip(run_on_reference(program, [x]), targets, strict=True):
        np.testing.assert_array_equal(got, x.astype(target), strict=True)


def test_every_half_survives_a_round_trip():
    x = np.arange(2**16, dtype="u2").view("f2")
    program = ProgramText()
    wide = program.op("tensor.cast", [program.input(x)], {"to": np.dtype("f4")})
    program.output(*wide, *program.op("tensor.cast", wide, {"to": x.dtype}))
    widened, back = run_on_reference(program, [x])
    np.testing.assert_array_equal(widened, x.astype("f4"))
    np.testing.assert_array_equal(back, x)


@pytest.mark.parametrize("passes", ["off", "on"])
def test_denormals_are_flushed_in_a_run_and_in_constant_folding(passes):
    program = ProgramText()
    tiny, small, large = (program.constant(np.array(x, "f4")) for x in (1e-30, 1e-10, 1e30))
    program.output(*program.op("tensor.mul", [*program.op("tensor.mul", [tiny, small]), large]))
    session = oarlock.Session(str(program).encode(), "reference", options={"passes": passes})
    assert list(session.run([]).values()) == [0]


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_unsigned_integers_use_their_highest_bit(bits):
    highest = 2**bits - 1
    operands = f"u{bits}[2] = [{highest}, 7], u{bits}[2] = [2, {highest}]"
    wanted = {"div": [highest // 2, 0], "add": [1, 6], "less": [False, True]}
    for name, want in wanted.items():
        assert run(name, operands).tolist() == want
