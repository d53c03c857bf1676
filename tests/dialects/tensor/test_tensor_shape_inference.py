"""What shape rules tell before a run."""

import re

import pytest

import oarlock
from support.programs import ProgramText, run_on_reference
from support.samples import CONSTANT_WEIGHTS, FORMS, samples_of, tensor_operators

OPERATORS = tensor_operators()
SAMPLED = [name for name, operator in OPERATORS.items() if operator.samples]
WINDOW = "strides = [2, 2], dilations = [1, 1], pads = [1, 1, 1, 1]"


@pytest.mark.parametrize("name", SAMPLED)
def test_inferred_types_hold_in_the_run(name):
    for sample in samples_of(OPERATORS[name]):
        for form in FORMS:
            program = sample.program(form)
            inferred = oarlock.load_program(str(program).encode()).outputs
            for info, result in zip(inferred, run_on_reference(program, program.inputs)):
                assert (info.dtype, len(info.shape)) == (result.dtype, result.ndim), sample.line
                assert all(dim in (None, size) for dim, size in zip(info.shape, result.shape))
                if form == CONSTANT_WEIGHTS and name not in ("nonzero", "range"):
                    assert info.shape == result.shape, sample.line


def infer(expression):
    """The shape of nested calls, whose leaves are types, and lists that stand for constants."""
    program = ProgramText()

    def define(text):
        return program.define(text)[0]

    def leaf(match):
        if match[1]:
            return define(f'builtin.input {{name = "x{len(program.lines)}"}} : {match[0]}')
        return define(f"builtin.constant {match[0]} : i64[{match[0].count(',') + 1}]")

    # An attribute's list follows "= ".
    expression = re.sub(r"(?<!= )\b(\w+)\[[^]]*\]|(?<!= )(?<!\w)\[[^]]*\]", leaf, expression)
    while not expression.startswith("%"):
        call = r"\w+\([^()]*\)(?: \{[^}]*\})?"
        expression = re.sub(call, lambda match: define(f"tensor.{match[0]}"), expression)
    program.output(expression)
    return oarlock.load_program(str(program).encode()).outputs[0].shape


def known(expression):
    """The elements of a 1-D integer expression, as far as they are known."""
    return infer(f"broadcast(f32[], {expression})")


@pytest.mark.parametrize(
    ("expression", "shape"),
    [
        ("add(f32[?,?,1,?], f32[3,?,1])", (None, 3, None, None)),
        ("concat(f32[?,2,?], f32[4,3,?]) {axis = 1}", (4, 5, None)),
        ("concat(f32[?], f32[3]) {axis = 0}", (None,)),
        ("reshape(f32[?,?,120], [0, 0, 8, -1]) {zero_copies = true}", (None, None, 8, 15)),
        ("reshape(f32[?,120], [-1, 8, 15])", (None, 8, 15)),
        ("reshape(f32[6], i64[2])", (None, None)),
        ("slice(f32[?,9], [1], [-1], [2]) {axes = [1]}", (None, 4)),
        ("slice(f32[5,9], i64[?], [3], [1]) {axes = [0]}", (None, 9)),
        ("pad(f32[?,3], [1, 1, 1, 2])", (None, 6)),
        ("matmul(f32[?,1,?,8], f32[4,?,5])", (None, 4, None, 5)),
        (f"conv(f32[?,48,?,?], f32[16,3,3,3]) {{{WINDOW}}}", (None, 24, None, 16)),
        (f"conv(f32[1,8,8,3], f32[?,?,3,?]) {{{WINDOW}}}", (1, None, 4, None)),
        ("layer_norm(f32[?,?], f32[8]) {axis = 1, epsilon = 1e-5}", (None, 8)),
        ("range([0], [10], [3])", (4,)),
        ("range([0], i64[], [3])", (None,)),
        ("nonzero(f32[2,3])", (None, 2)),
    ],
)
def test_dimensions_are_kept_where_they_follow(expression, shape):
    assert infer(expression) == shape


SHAPE = "shape(f32[?,6,8])"


@pytest.mark.parametrize(
    ("expression", "elements"),
    [
        (SHAPE, (None, 6, 8)),
        (f"slice({SHAPE}, [-1], [-9], [-1]) {{axes = [0]}}", (8, 6, None)),
        (f"gather({SHAPE}, [-1, 0, 1, 7]) {{axis = 0}}", (8, None, 6, None)),
        (f"concat([2], {SHAPE}, i64[1]) {{axis = 0}}", (2, None, 6, 8, None)),
        (f"cast(cast({SHAPE}) {{to = i32[]}}) {{to = i64[]}}", (None, 6, 8)),
        ("cast(cast([4294967299]) {to = i32[]}) {to = i64[]}", (None,)),
        ("unsqueeze(squeeze(shape(f32[5])) {axes = [0]}) {axes = [0]}", (5,)),
        (f"reshape({SHAPE}, [-1])", (None, 6, 8)),
        ("broadcast(shape(f32[5]), [2])", (5, 5)),
        (f"sub(add(mul({SHAPE}, [2]), [1, 2, 3]), [1])", (None, 13, 18)),
        (f"max(min({SHAPE}, [7]), [1])", (None, 6, 7)),
        (f"div({SHAPE}, [1, 4, 0])", (None, 1, None)),
        (f"add(floor_div({SHAPE}, [4]), mod({SHAPE}, [4]))", (None, 3, 2)),
        (f"mul({SHAPE}, [4611686018427387904])", (None, None, None)),
        ('reduce(shape(f32[6,8])) {kind = "prod", axes = [0], keep_dims = true}', (48,)),
        (f'reduce({SHAPE}) {{kind = "prod", axes = [0], keep_dims = true}}', (None,)),
    ],
)
def test_shape_arithmetic_is_followed(expression, elements):
    assert known(expression) == elements
