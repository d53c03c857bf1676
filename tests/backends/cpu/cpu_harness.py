"""Runs checks in a process of their own, since a process settles its instruction set once.

    OARLOCK_MAX_ISA=avx2 python cpu_harness.py [CHECK...]

For each check this prints its name, and then a line of JSON with its failures and its kernels.
"""

import ctypes
import json
import mmap
import sys

import numpy as np
from cpu_accuracy import FUNCTIONS, accuracy_failure
from cpu_cases import FAMILIES, Case

import oarlock
from support.programs import reference_session
from support.samples import DYNAMIC_INPUTS, sample_programs

SAMPLE_TOLERANCE = 1e-5
# These operators are valid only if their weights' dimensions are known.
STATIC_WEIGHTS = {"cpu.conv_chain"}
LIBC = ctypes.CDLL(None)


def at_end_of_page(array):
    """A read-only copy past whose last element nothing can be read."""
    size = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    copy = memory[size - array.nbytes : size].view(array.dtype).reshape(array.shape)
    copy[...] = array
    for start, length, rights in ((0, size, mmap.PROT_READ), (size, mmap.PAGESIZE, 0)):
        address = ctypes.c_void_p(memory.ctypes.data + start)
        assert LIBC.mprotect(address, ctypes.c_size_t(length), rights) == 0
    return copy


def difference(got, want, tolerance):
    if got.shape != want.shape or got.dtype != want.dtype:
        return f"is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
    if want.dtype.kind == "f":
        magnitudes = np.abs(want[np.isfinite(want)].astype(float))
        typical = np.quantile(magnitudes, 0.9, method="higher") if magnitudes.size else 0
        wrong = ~np.isclose(got, want, tolerance, tolerance * typical, equal_nan=True)
    else:
        wrong = got != want
    if not wrong.any():
        return None
    first = tuple(np.argwhere(wrong)[0].tolist())
    return f"{want.shape} has {wrong.sum()} wrong, first {got[first]} for {want[first]} at {first}"


def program_failure(text, inputs, tolerance, kernels):
    """Compares cpu with reference, and one thread's bits with three's. Adds to `kernels`."""
    program = oarlock.load_program(text.encode())
    expected = reference_session(program).run(inputs)
    guarded = {name: at_end_of_page(array) for name, array in inputs.items()}
    for options in ({"passes": "off"}, {}):
        one, three = (oarlock.Session(program, "cpu", n, options=options) for n in (1, 3))
        kernels.update(step.op for step in one.placement if step.backend == "cpu")
        results, threaded = one.run(guarded), three.run(guarded)
        for name, want in expected.items():
            if problem := difference(results[name], want, tolerance):
                return f"with {options}, {name} {problem}"
            if results[name].tobytes() != threaded[name].tobytes():
                return f"with {options}, {name} has other bits on three threads"
    return None


def programs(check):
    """The label, text, inputs and tolerance of each program of a check."""
    if check == "samples":
        served = cpu_kernels()
        for operator in oarlock.operators():
            if operator.name in served:
                for label, text, inputs in sample_programs(operator):
                    if not (operator.name in STATIC_WEIGHTS and label.endswith(DYNAMIC_INPUTS)):
                        yield label, text, inputs, SAMPLE_TOLERANCE
        return
    for index in range(FAMILIES[check].count):
        case = Case(check, index)
        FAMILIES[check].build(case)
        yield f"case {index}", str(case.program), case.program.inputs, FAMILIES[check].tolerance


def cpu_kernels():
    names = [name for plugin in oarlock.plugins() for name in plugin.kernels]
    return {name.removeprefix("cpu/") for name in names if name.startswith("cpu/")}


def run_check(check):
    kernels, failures = set(), {}
    if check == "accuracy":
        failures = {name: accuracy_failure(name) for name in FUNCTIONS}
    else:
        for label, text, inputs, tolerance in programs(check):
            try:
                failures[label] = program_failure(text, inputs, tolerance, kernels)
            except oarlock.Error as error:
                failures[label] = str(error)
    messages = [f"{label}: {failure}" for label, failure in failures.items() if failure]
    return {"failures": messages, "kernels": sorted(kernels)}


CHECKS = ["samples", "accuracy", *FAMILIES]

if __name__ == "__main__":
    for name in sys.argv[1:] or CHECKS:
        print(name, end=" ", flush=True)
        print(json.dumps(run_check(name)), flush=True)
