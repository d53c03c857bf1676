"""Every operator's gradient, and that gradient's own, against finite differences."""

import dataclasses

import numpy as np
import pytest

import oarlock
from support.compare import assert_close
from support.gradients import Differentiated, as_program
from support.programs import ProgramText, run_on_reference
from support.samples import (
    DYNAMIC_INPUTS,
    OPERAND,
    STATIC_INPUTS,
    parse_sample,
    samples_of,
    tensor_operators,
)

OPERATORS = tensor_operators()
LEFT_OUT = {
    "give no floats": "equal less less_equal and or xor not shape nonzero arg_reduce list_size",
    "take only operands that decide a shape": "range",
    "round, so that differences say nothing; they have a test below": "cast",
    "have no samples; test_differentiate.py covers them": "if while",
    "have no gradient, which test_differentiate.py checks": "list list_get list_set list_concat",
}
CHECKED = sorted(set(OPERATORS) - set(" ".join(LEFT_OUT.values()).split()))
DEFINED_ON_PART_OF_THEIR_SAMPLES = "sqrt log log1p asin acos".split()
# Cases that only a gradient tells apart.
EXTRA_SAMPLES = {
    "add": ["f32[1,3], f32[4,1]", "f32[1,1,2,1,2,1,2], f32[2,1,1,2,2,1,1]", "f32[1], f32[0]"],
    "matmul": ["f32[2,3,4], f32[4,5]", "f32[1,3,4], f32[2,4,5]"],
    "pad": ["f32[2,3], i64[4] = [1, -1, 0, 2], f32[1]"],
    "reduce": ['f32[2,2,2] = [0, 2, 3, 4, 0, 0, 5, 6] {kind = "prod", axes = [1, 2]}'],
    "scan": ['f32[2,4] = [2, 0, 3, 0, 0, 1, 2, 3] {kind = "prod", axis = 1}'],
    "conv_transpose": [
        "f32[1,3,2], f32[3,2,2] {strides = [1], dilations = [3], pads = [1, 2], "
        "output_padding = [2]}"
    ],
    "rnn": [
        'f32[3,2,2], f32[6,2], f32[6,2], none, f32[6], f32[2,2] {cell = "gru", reverse = true}'
    ],
}


def cases(name, dtype="float64"):
    """Samples, and the inputs to vary. Elements that a sample spells out may lie on a kink."""
    operator = OPERATORS[name]
    extra = [parse_sample(operator, line) for line in EXTRA_SAMPLES.get(name, [])]
    for sample in samples_of(operator) + extra:
        given = [match for match in OPERAND.finditer(sample.line.partition("{")[0]) if match[1]]
        varied = [
            f"x{index}"
            for index, match in enumerate(given)
            if match[1].startswith("f")
            and (match[5] is None or sample.line in EXTRA_SAMPLES.get(name, []))
        ]
        operands = [
            x.astype(dtype) if x is not None and x.dtype.kind == "f" else x for x in sample.operands
        ]
        if name in DEFINED_ON_PART_OF_THEIR_SAMPLES:
            operands = [np.asarray(abs(operands[0]) * 0.4 + 0.1, dtype)]
        if varied:
            yield dataclasses.replace(sample, operands=operands), varied


def test_what_is_left_out_exists_and_the_rest_has_cases():
    assert set(" ".join(LEFT_OUT.values()).split()) <= set(OPERATORS)
    assert [name for name in CHECKED if not list(cases(name))] == []


@pytest.mark.parametrize("name", CHECKED)
def test_gradients_match_finite_differences(name):
    for sample, varied in cases(name):
        for form in (STATIC_INPUTS, DYNAMIC_INPUTS):
            program, label = sample.program(form), f"{sample.line} with {form}"
            first = Differentiated(program, program.inputs, varied).check(label)
            # The gradient of rnn keeps its steps in lists. At a zero, that of a running product is
            # right only to the first order.
            if name == "rnn" or (name == "scan" and not sample.operands[0].all()):
                continue
            seeds = [key for key in first.inputs if key not in program.inputs]
            Differentiated(first.program, first.inputs, varied + seeds).check(f"{label}, twice")


@pytest.mark.parametrize("name", CHECKED)
def test_optimised_gradients_on_cpu_match_reference(name):
    for sample, varied in cases(name, "float32"):
        for form in (STATIC_INPUTS, DYNAMIC_INPUTS):
            program = sample.program(form)
            want = Differentiated(program, program.inputs, varied)
            got = oarlock.Session(want.program, threads=1).run(want.inputs)
            # Together, since a gradient that cancels to zero has no scale of its own.
            assert_close(
                np.concatenate([got[f"{key}@GRAD"] for key in want.gradients], axis=None),
                np.concatenate(list(want.gradients.values()), axis=None),
                f"{sample.line} with {form}",
                2e-5,
            )


@pytest.mark.parametrize("name", CHECKED)
def test_half_precision_has_gradients_of_its_own_dtype(name):
    for sample, varied in cases(name, "float16"):
        program = sample.program()
        for key, gradient in Differentiated(program, program.inputs, varied).gradients.items():
            assert (gradient.dtype, gradient.shape) == ("float16", program.inputs[key].shape)


@pytest.mark.parametrize("source, target", [("f4", "f8"), ("f8", "f2"), ("f2", "f4")])
def test_cast_casts_its_gradient_back(source, target):
    program = ProgramText()
    x = program.input(np.ones(3, source))
    program.output(*program.op("tensor.cast", [x], {"to": np.dtype(target)}))
    seed = np.array([0.5, -2, 3], target)
    _, gradient = run_on_reference(
        oarlock.differentiate(as_program(program)), [*program.inputs.values(), seed]
    )
    assert_close(gradient, seed.astype(source))
