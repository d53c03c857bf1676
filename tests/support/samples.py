"""Turns the samples in an operator's record into arrays and one-operator programs.

A sample lists operands and then attributes:

    f32[2,3], i64[4] in (0, 3), i64[2] = [3, -1], none {axis = 1}

Elements that are not spelt out are drawn from the half-open interval after `in`. Without one,
floats lie in (-2, 2), signed integers in (-9, 10) and unsigned ones in (0, 10).
"""

import dataclasses
import json
import re
import zlib

import numpy as np

import oarlock
from support.programs import DTYPES, ProgramText, Verbatim

OPERAND = re.compile(r"none|(\w+)\[([\d,]*)\](?: in \((.*?), (.*?)\)| = (\[.*?\]))?")
ATTRIBUTE = re.compile(r"(\w+) = (.+?)(?=, \w+ = |$)")
INTERVALS = {"f": (-2, 2), "c": (-2, 2), "i": (-9, 10), "u": (0, 10), "b": (0, 2)}

# How a sample's operands enter its program.
CONSTANT_WEIGHTS = "constant weights"  # The first is an input, and the others are constants.
STATIC_INPUTS = "static inputs"
DYNAMIC_INPUTS = "dynamic inputs"  # With dimensions that only the run tells.
FORMS = (CONSTANT_WEIGHTS, STATIC_INPUTS, DYNAMIC_INPUTS)


@dataclasses.dataclass
class Sample:
    operator: oarlock.OperatorInfo
    line: str
    operands: list  # Arrays, and None for an omitted one.
    attributes: dict

    @property
    def result_count(self):
        return self.operator.signature.partition("->")[2].count(",") + 1

    def decides_shape(self, index):
        names = re.split("[;-]", self.operator.signature)[0].split(", ")
        return names[min(index, len(names) - 1)].startswith("$")

    def add_operand(self, program, index, form):
        array = self.operands[index]
        if array is None:
            return None
        if form == CONSTANT_WEIGHTS and index > 0:
            return program.constant(array)
        dims = list(array.shape)
        if form == DYNAMIC_INPUTS and not self.decides_shape(index):
            # The last dimension of indices may decide a rank.
            unknown = len(dims[:-1] if index > 0 and array.dtype.kind == "i" else dims)
            dims[:unknown] = [None] * unknown
        return program.input(array, dims)

    def program(self, form=STATIC_INPUTS):
        program = ProgramText()
        operands = [self.add_operand(program, index, form) for index in range(len(self.operands))]
        results = program.op(self.operator.name, operands, self.attributes, self.result_count)
        program.output(*results)
        return program


def parse_value(text):
    if text.startswith("("):
        return Verbatim(text)
    if text.endswith("[]") and text[:-2] in DTYPES:
        return DTYPES[text[:-2]]
    return json.loads(re.sub(r"\bnan\b", "NaN", re.sub(r"\binf\b", "Infinity", text)))


def parse_operand(match, generator):
    name, sizes, low, high, elements = match.groups()
    if name is None:
        return None
    dtype, dims = DTYPES[name], json.loads(f"[{sizes}]")
    if elements:
        return np.array(parse_value(elements), dtype).reshape(dims)
    values = generator.uniform(*(map(float, (low, high)) if low else INTERVALS[dtype.kind]), dims)
    return np.asarray(values if dtype.kind in "fc" else np.floor(values)).astype(dtype)


def parse_sample(operator, line):
    """The same line always gives the same arrays."""
    operands, _, attributes = line.partition("{")
    assert not OPERAND.sub("", operands).strip(", "), f"{operator.name}: cannot read {line!r}"
    generator = np.random.default_rng(zlib.crc32(line.encode()))
    return Sample(
        operator,
        line,
        [parse_operand(match, generator) for match in OPERAND.finditer(operands)],
        {key: parse_value(text) for key, text in ATTRIBUTE.findall(attributes.rstrip("}"))},
    )


def samples_of(operator):
    return [parse_sample(operator, line) for line in operator.samples.splitlines() if line.strip()]


def sample_programs(operator):
    """The label, text and inputs of a program for each sample in each form."""
    for sample in samples_of(operator):
        for form in FORMS:
            program = sample.program(form)
            yield f"{operator.name} {sample.line} with {form}", str(program), program.inputs


def tensor_operators():
    """By their names within the dialect."""
    found = {op.name: op for op in oarlock.operators() if op.name.startswith("tensor.")}
    assert found, "the tensor dialect is not loaded"
    return {name.removeprefix("tensor."): op for name, op in found.items()}
