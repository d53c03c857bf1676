"""Operands that do not fit are errors, at load if the types tell and otherwise in the run."""

import random

import numpy as np
import pytest

import oarlock
from support.programs import run_on_reference
from support.samples import (
    CONSTANT_WEIGHTS,
    DYNAMIC_INPUTS,
    FORMS,
    parse_sample,
    samples_of,
    tensor_operators,
)

OPERATORS = tensor_operators()
PLAIN = "strides = [1], dilations = [1], pads = [0, 0]"
RESIZE = 'kind = "linear", coordinates = "half_pixel"'
GRID = 'kind = "linear", padding = "zeros", align_corners = true'
BIG = 2**62

# Each line is an operator, a sample and a part of the message.
MISFITS = f"""
add | f32[2,3], f32[4] | the shapes [2, 3] and [4] do not broadcast
add | f32[2], f64[2] | must have the dtype of f32[
add | f32[0], f32[2] | do not broadcast
sub | bool[2], bool[2] | must hold integers or floats, but is bool[
and | f32[2], f32[2] | must hold integers or bool
exp | i32[2] | must hold floats
less | f32[2], f32[3] | do not broadcast
select | i32[2], f32[2], f32[2] | the condition must hold bool
select | bool[3], f32[2], f32[1] | do not broadcast
clamp | f32[2] {{min = nan, max = 1.0}} | a bound is NaN
reshape | f32[2,3], i64[2] = [4, 2] | cannot reshape f32[2, 3] to [4, 2]
reshape | f32[2,3], i64[2] = [4, -1] | the numbers of elements differ
reshape | f32[2,3], i64[2] = [-1, -1] | only one dimension may be -1
reshape | f32[2,3], i64[2] = [-2, -3] | a dimension is negative
reshape | f32[0,3], i64[2] = [0, -1] | a -1 beside a 0
reshape | f32[6], i64[2] = [6, 0] {{zero_copies = true}} | a 0 has no axis to copy
reshape | f32[6], i32[1] = [6] | must be a 1-D i64 tensor
reshape | f32[1], i64[13] in (1, 2) | the limit on rank is 12
reshape | f32[4], i64[3] = [{BIG}, 4, -1] | too large
squeeze | f32[2,3] {{axes = [1]}} | axis 1 of f32[2, 3] does not have size 1
unsqueeze | f32[2] {{axes = [2]}} | axis 2 is out of range for rank 2
transpose | f32[2,3] {{perm = [1, 1]}} | axis 1 repeats in [1, 1]
transpose | f32[2,3] {{perm = [0]}} | does not name each axis
broadcast | f32[3], i64[1] = [4] | do not broadcast
broadcast | f32[], i64[1] = [-1] | must not be negative
broadcast | f32[], i64[2] = [{BIG}, {BIG}] | too large
broadcast | f32[], i64[3] = [0, {BIG}, {BIG}] | too large
broadcast | f32[], i64[1] = [{BIG}] | too large
tile | f32[2,3], i64[1] = [2] | repeats must have the shape [2]
tile | f32[4], i64[1] = [{BIG}] | too large
range | i64[], i64[], i64[] = [0] | the step is zero
range | f32[] = [0], f32[] = [inf], f32[] = [1] | too large
range | f32[] = [nan], f32[] = [1], f32[] = [1] | the range from nan
range | i64[2], i64[], i64[] | start must have one element
concat | f32[2,3], f32[3,3] {{axis = 1}} | cannot join f32[2, 3] and f32[3, 3] along axis 1
concat | f32[2], f32[2,1] {{axis = 0}} | cannot join
concat | f32[2] {{axis = -1}} | axis -1 is out of range for rank 1
concat | {{axis = 0}} | there is nothing to join
slice | f32[4], i64[1], i64[1], i64[1] = [0] {{axes = [0]}} | a step is zero
slice | f32[4], i64[2], i64[1], i64[1] {{axes = [0]}} | starts must have the shape [1]
update_slice | f32[4], f32[3], i64[1] = [0], i64[1] = [2], i64[1] = [1] {{axes = [0]}} | slice [2]
pad | f32[3], i64[2] = [-2, -2] | crop more than there is of f32[3]
pad | f32[0], i64[2] = [1, 0] {{mode = "edge"}} | has nothing to repeat
pad | f32[3], i64[2] = [{BIG}, {BIG}] | too large
pad | f32[3], i64[2] = [{1 - 2 * BIG}, {2 * BIG - 3}] | too large
pad | f32[3], i64[2] = [1, 1], f32[2] | the value must have one element
gather | f32[3], f32[1] {{axis = 0}} | indices must hold i32 or i64
gather_elements | f32[2,3], i64[3,3] {{axis = 1}} | larger than f32[2, 3] on axis 0
gather_nd | f32[2], i64[3,2] | address more axes than there are
scatter_elements | f32[3], i64[2], f32[3] {{axis = 0}} | updates must have the shape [2]
scatter_nd | f32[3,4], i64[2,1], f32[2,3] | updates must have the shape [2, 4]
reduce | f32[2,3] {{kind = "sum", axes = [1, 0]}} | are not sorted
reduce | bool[2] {{kind = "sum", axes = [0]}} | must hold integers or floats
arg_reduce | f32[2,0] {{kind = "max", axis = 1}} | axis 1 of f32[2, 0] is empty
top_k | f32[3], i64[1] = [4] {{axis = 0}} | cannot take 4 elements from axis 0 of f32[3]
softmax | f32[] {{axis = 0}} | axis 0 is out of range for rank 0
layer_norm | f32[2,3], f32[2] {{axis = 1, epsilon = 0.1}} | the scale must have the shape [3]
group_norm | f32[2,5] {{groups = 2, epsilon = 0.1}} | do not divide into 2 groups
matmul | f32[2,3], f32[4,5] | cannot multiply f32[2, 3] by f32[4, 5]: 3 columns meet 4 rows
matmul | f32[3], f32[3,5] | a must have rank 2 or more
attention | f32[2,3], f32[4,5], f32[4,1] {{scale = 1.0}} | their depths differ
attention | f32[2,3], f32[4,3], f32[5,1] {{scale = 1.0}} | their lengths differ
attention | f32[1,3], f32[4,3], f32[4,1], f32[2,4] {{scale = 1.0}} | scores of [1, 4]
rnn | f32[2,1,3], f32[8,3], f32[8,2] {{cell = "gru"}} | w_hidden must have the shape [6, 2]
rnn | f32[2,1,3], f32[2,4], f32[2,2] {{cell = "tanh"}} | w_input must have the shape [2, 3]
conv | f32[1,5,3], f32[2,1,4] {{{PLAIN}}} | has 3 channels, but the filter f32[2, 1, 4] expects 4
conv | f32[1,2,1], f32[2,3,1] {{{PLAIN}}} | the image f32[1, 2, 1] is too small
conv | f32[1,5,2], f32[3,1,1] {{{PLAIN}, groups = 2}} | do not divide into 2 groups
conv | f32[1,5,1], f32[2,1,1], f32[3] {{{PLAIN}}} | the bias must have the shape [2]
conv | f32[1,5,1], f32[2,0,1] {{{PLAIN}}} | has no taps
conv | f32[1,5,0], f32[1,{2**31},0] {{{PLAIN}, same = true}} | the kernel [{2**31}] is too large
conv | f32[1,5,5,1], f32[2,1,1,1] {{{PLAIN}}} | strides must have 2 entries
conv | f32[1,5,1], f32[2,1,1] {{{PLAIN}, strides = [0]}} | strides must lie between 1 and
conv | f32[1,5], f32[2,5] {{{PLAIN}}} | the image must have rank 3 to 5
conv_transpose | f32[1,1,1], f32[1,1,1] {{{PLAIN}, pads = [1, 1], output_padding = [0]}} | crop more
pool | f32[1,2,1] {{kind = "max", kernel = [3], {PLAIN}}} | has 2 cells, and the window spans 3
adaptive_pool | f32[1,0,1], i64[1] = [2] {{kind = "max"}} | is empty, and cannot fill [2]
resize | f32[1,2,1] {{{RESIZE}}} | neither a size nor scales
resize | f32[1,2,1] {{{RESIZE}, scales = [2.0, 2.0]}} | needs 1 scales, but there are 2
resize | f32[1,2,1] {{{RESIZE}, scales = [0.0]}} | must be positive and finite
resize | f32[1,2,1] {{{RESIZE}, scales = [1e30]}} | too large
resize | i32[1,2,1], i64[1] = [3] {{{RESIZE}}} | must hold floats
grid_sample | f32[1,2,1], f32[2,3,1] {{{GRID}}} | the grid must have the shape [1, ?, 1]
"""


@pytest.mark.parametrize("form", [CONSTANT_WEIGHTS, DYNAMIC_INPUTS])
@pytest.mark.parametrize("misfit", MISFITS.strip().splitlines())
def test_a_misfit_is_named(misfit, form):
    name, line, message = misfit.split(" | ")
    program = parse_sample(OPERATORS[name], line).program(form)
    with pytest.raises(oarlock.Error) as caught:
        # The start of a range is an input here.
        if form == CONSTANT_WEIGHTS and name != "range":
            oarlock.load_program(str(program).encode())
        else:
            run_on_reference(program, program.inputs)
    assert f"tensor.{name}" in str(caught.value)
    assert message in str(caught.value)


VALUES = """
%yes = builtin.constant [true] : bool[]
%two = builtin.constant [1, 2] : i64[2]
%one = builtin.constant [1] : i64[]
%list = tensor.list(%two) {element = i64[?]}
"""


def region(arguments, yielded):
    return f"region({arguments}) {{\nbuiltin.yield({yielded})\n}}"


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (f"if(%one) {region('', '%one')} {region('', '%one')}", "must be one bool"),
        (f"if(%yes) {region('', '%one')} {region('', '')}", "yields 1 values and the other 0"),
        (f"if(%yes) {region('', '%one')} {region('', '%two')}", "one branch yields i64"),
        (f"if(%yes) {region('%a: i64[]', '%a')} {region('', '%one')}", "takes no arguments"),
        (f"while(%yes, %one) {region('%a: i64[]', '%yes')}", "yield one more"),
        (f"while(%yes, %one) {region('%a: i64[]', '%a, %a')}", "must be one bool"),
        (f"while(%yes, %two) {region('%a: i64[3]', '%yes, %a')}", "but the body takes i64"),
        ("list(%one) {element = i64[?]}", "cannot hold i64"),
        ("list_set(%list, %one, %yes)", "cannot hold bool"),
        ("list_get(%list, %two)", "the index must have one element"),
        ("list_size(%two)", "expected a list of tensors"),
        ("list_concat(%list) {axis = 1}", "axis 1 is out of range"),
        ("neg(%list)", "must be a tensor"),
        ("cast(%one) {to = f32[2]}", "must be a scalar tensor type"),
    ],
)
def test_a_misfit_of_regions_or_lists_is_named(operation, message):
    with pytest.raises(oarlock.Error, match=f"tensor.{operation.split('(')[0]}.*{message}"):
        oarlock.load_program(f"{VALUES}%y = tensor.{operation}".encode())


def damage(sample, dice):
    """Changes one dimension, rank, dtype, element or attribute."""
    numbers = [-3, -1, 0, 1, 2, 5, 2**62, 2**63 - 1, -(2**63)]
    keys = [key for key, value in sample.attributes.items() if type(value) in (int, list)]
    if keys and dice.random() < 0.4:
        key = dice.choice(keys)
        if isinstance(value := sample.attributes[key], int):
            sample.attributes[key] = dice.choice(numbers)
        else:
            at = dice.randint(0, len(value))
            value[at : at + 1] = dice.choices(numbers, k=dice.choice([0, 1, 1, 1]))
        return
    index = dice.randrange(len(sample.operands))
    x = np.ones(2, "f4") if sample.operands[index] is None else sample.operands[index]
    if x.dtype == "i8" and x.size and dice.random() < 0.5:
        x.flat[dice.randrange(x.size)] = dice.choice(numbers)
    elif dice.random() < 0.2:
        sample.operands[index] = np.ones(x.shape, dice.choice(["?", "i4", "i8", "f2", "f8", "c8"]))
    else:
        dims, at = list(x.shape), dice.randint(0, x.ndim)
        dims[at : at + 1] = dice.choices([0, 1, 2, 6], k=dice.choice([0, 1, 1, 1]))
        sample.operands[index] = np.ones(dims, x.dtype)


@pytest.mark.parametrize("name", [name for name, op in OPERATORS.items() if op.samples])
def test_a_damaged_sample_is_rejected_or_gives_the_same_in_every_form(name):
    dice = random.Random(name)
    for sample in [s for _ in range(4) for s in samples_of(OPERATORS[name])]:
        damage(sample, dice)
        outcomes = []
        for form in FORMS:
            program = sample.program(form)
            try:
                results = run_on_reference(program, program.inputs)
                outcomes.append([(y.shape, y.tobytes()) for y in results])
            except oarlock.Error as error:
                assert f"tensor.{name}" in str(error) or "memory" in str(error)
                outcomes.append(None)
        assert outcomes[0] == outcomes[1] == outcomes[2], (sample.operands, sample.attributes)
