"""Compares a GPU backend's kernels with the reference backend. It needs only NumPy."""

import sys
from pathlib import Path

import oarlock
from support.programs import reference_session
from support.samples import sample_programs

# The cpu backend's random programs suit any backend.
sys.path.append(str(Path(__file__).parents[1] / "cpu"))

from cpu_cases import FAMILIES as SHARED_FAMILIES
from cpu_cases import Case
from cpu_harness import SAMPLE_TOLERANCE, difference
from gpu_families import FAMILIES as OWN_FAMILIES

FAMILIES = SHARED_FAMILIES | OWN_FAMILIES
CHECKS = ["samples", *FAMILIES]
# Their sizes depend on the data, or they run regions.
HOST_OPERATORS = ("tensor.nonzero", "tensor.if", "tensor.while", "tensor.list")


def backend_of(device):
    return device.partition(":")[0]


def device_operators(device):
    """Those of the tensor dialect that must not fall back, and the backend's own."""
    return [
        operator
        for operator in oarlock.operators()
        if operator.name.startswith(("tensor.", backend_of(device) + "."))
        and not operator.name.startswith(HOST_OPERATORS)
    ]


def program_failure(text, inputs, device, tolerance, options=None):
    """None if the program runs wholly on the device and is right, with and without passes."""
    program = oarlock.load_program(text.encode())
    expected = reference_session(program).run(inputs)
    own = {f"{backend_of(device)}.{name}": value for name, value in (options or {}).items()}
    placements = []
    for passes in ("off", "on"):
        session = oarlock.Session(program, device, 1, strict=True, options=own | {"passes": passes})
        placements.append([step.op for step in session.placement])
        if passes == "on" and placements[0] == placements[1]:
            break
        results = session.run(inputs)
        for name, want in expected.items():
            if problem := difference(results[name], want, tolerance):
                return f"with passes {passes}, {name} {problem}"
    return None


def programs(check, device):
    """The label, text, inputs, tolerance and options of each program of a check."""
    if check == "samples":
        for operator in device_operators(device):
            for label, text, inputs in sample_programs(operator):
                yield label, text, inputs, SAMPLE_TOLERANCE, None
        return
    family = FAMILIES[check]
    for index in range(family.count):
        case = Case(check, index)
        options = family.build(case)
        yield f"case {index}", str(case.program), case.program.inputs, family.tolerance, options


def failures(check, device):
    found = []
    for label, text, inputs, tolerance, options in programs(check, device):
        try:
            failure = program_failure(text, inputs, device, tolerance, options)
        except oarlock.Error as error:
            failure = str(error)
        if failure:
            found.append(f"{label}: {failure}")
    return found
