"""A decomposition gives what the operator's own kernel gives."""

import dataclasses
import re

import pytest

import oarlock
from project import ROOT
from support.compare import assert_close
from support.programs import run_on_reference
from support.samples import FORMS, samples_of, tensor_operators

OPERATORS = tensor_operators()
DECOMPOSABLE = [name for name, operator in OPERATORS.items() if operator.has_lowering]


def with_floats_as(sample, dtype):
    convert = lambda x: x.astype(dtype) if x is not None and x.dtype.kind == "f" else x
    return dataclasses.replace(sample, operands=list(map(convert, sample.operands)))


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64"])
@pytest.mark.parametrize("name", DECOMPOSABLE)
def test_decomposition_equals_kernel(name, dtype):
    for sample in samples_of(OPERATORS[name]):
        for form in FORMS:
            program = with_floats_as(sample, dtype).program(form)
            decomposed = oarlock.run_passes(str(program).encode(), ["decompose"], "reference")
            left = {op.name.removeprefix("tensor.") for op in decomposed.operations}
            assert not left.intersection(DECOMPOSABLE)
            (got,) = run_on_reference(decomposed, program.inputs)
            (want,) = run_on_reference(program, program.inputs)
            assert_close(got, want, f"{sample.line} with {form}")


@pytest.mark.parametrize("name", DECOMPOSABLE)
def test_decomposition_keeps_the_known_dimensions(name):
    for sample in samples_of(OPERATORS[name]):
        program = oarlock.load_program(str(sample.program(FORMS[0])).encode())
        assert oarlock.run_passes(program, ["decompose"], "reference").outputs == program.outputs


def test_the_manual_lists_every_operator_and_marks_the_decomposable():
    listed, marked = set(), set()
    for cell in re.findall(r"^\| (`.*?) \|", (ROOT / "docs/tensor-dialect.md").read_text(), re.M):
        names = " ".join(re.findall(r"`([a-z_0-9 ]+) \(", cell)).split()
        listed.update(names)
        marked.update(names if "**D**" in cell else [])
    assert listed == set(OPERATORS)
    assert marked == set(DECOMPOSABLE)
