"""Every operator's samples against NumPy, in every dtype that the operator takes."""

import dataclasses

import numpy as np
import pytest
from oracle_check import check, expected

import oarlock
from support.compare import assert_close
from support.programs import DTYPES, ProgramText, run_on_reference
from support.samples import FORMS, samples_of, tensor_operators

OPERATORS = tensor_operators()
SAMPLED = [name for name, operator in OPERATORS.items() if operator.samples]
CONTROL_FLOW = {"if", "while", "list", "list_get", "list_set", "list_size", "list_concat"}
MOVEMENT = """shape reshape squeeze unsqueeze transpose broadcast tile concat slice update_slice pad
    gather gather_elements gather_nd select""".split()
ON_BOOL = """add mul min max equal less less_equal and or xor not scatter_elements scatter_nd
    nonzero arg_reduce top_k""".split()
ON_INTEGERS = """sub div floor_div mod pow abs neg sign relu clamp reduce scan matmul""".split()


def retyped(sample, dtypes, dtype):
    """The sample with the data of some dtypes in another, or None if it has none."""
    name = sample.operator.name
    is_data = [
        x is not None
        and x.dtype.name in dtypes
        and not (sample.decides_shape(index) and name != "tensor.range")
        and not (index == 1 and ("gather" in name or "scatter" in name))
        for index, x in enumerate(sample.operands)
    ]
    with np.errstate(all="ignore"):
        operands = [x.astype(dtype) if data else x for x, data in zip(sample.operands, is_data)]
    line = f"{sample.line} as {dtype}"
    return dataclasses.replace(sample, line=line, operands=operands) if any(is_data) else None


def retyped_samples(name, dtypes, dtype):
    samples = list(filter(None, (retyped(s, dtypes, dtype) for s in samples_of(OPERATORS[name]))))
    assert samples, f"{name} has no sample of {dtypes}"
    return samples


def test_every_operator_has_a_kernel_and_all_but_control_flow_have_samples():
    (plugin,) = (plugin for plugin in oarlock.plugins() if plugin.name == "reference")
    assert {kernel.rpartition(".")[2] for kernel in plugin.kernels} == {*OPERATORS, "fail"}
    assert set(OPERATORS) - set(SAMPLED) == CONTROL_FLOW


@pytest.mark.parametrize("name", SAMPLED)
def test_samples_match_numpy(name):
    for sample in samples_of(OPERATORS[name]):
        for form in FORMS:
            check(sample, form)


FLOAT_SAMPLED = [name for name in SAMPLED if "f32" in OPERATORS[name].samples]


@pytest.mark.parametrize("name", FLOAT_SAMPLED)
def test_half_and_double_match_numpy(name):
    for dtype in ("float16", "float64"):
        for sample in retyped_samples(name, ["float32"], dtype):
            check(sample)


@pytest.mark.parametrize("name", FLOAT_SAMPLED)
def test_bfloat16_matches_numpy(name):
    """NumPy lacks the dtype, so the program casts from and to f32."""
    for sample in retyped_samples(name, ["float32"], "float32"):
        program, operands = ProgramText(), []
        for index, x in enumerate(sample.operands):
            if x is not None and x.dtype == "float32":
                sample.operands[index] = x = np.asarray(x.view("u4") & 0xFFFF0000).view("f4")
                operands += program.define(f"tensor.cast({program.input(x)}) {{to = bf16[]}}")
            else:
                operands.append(None if x is None else program.input(x))
        results = program.op(sample.operator.name, operands, sample.attributes, sample.result_count)
        wanted = expected(sample)
        for result, want in zip(results, wanted):
            program.output(*program.op("tensor.cast", [result], {"to": want.dtype}))
        for got, want in zip(run_on_reference(program, program.inputs), wanted, strict=True):
            assert_close(got, want, sample.line, 2**-8)


@pytest.mark.parametrize("name", MOVEMENT)
def test_movement_takes_every_dtype(name):
    for dtype in DTYPES.values():
        for sample in retyped_samples(name, ["float32"], dtype):
            check(sample)


@pytest.mark.parametrize("name", ON_BOOL + ON_INTEGERS)
def test_every_integer_width_matches_numpy(name):
    for dtype in ["int8", "int16", "int32", "int64", "uint8"] + ["bool"] * (name in ON_BOOL):
        if name.startswith("scatter") or name in ("relu", "nonzero"):
            samples = retyped_samples(name, ["float32"], dtype)
        else:
            samples = retyped_samples(name, ["int32", "int64"], dtype)
        for sample in samples:
            check(sample)
