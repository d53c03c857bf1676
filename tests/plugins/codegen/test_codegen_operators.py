"""Operators and control flow in generated code, against a session. Many share each project."""

import re

import numpy as np
import pytest
from generated_project import Project

import oarlock
from project import ROOT
from support.compare import assert_close
from support.programs import ProgramText
from support.samples import CONSTANT_WEIGHTS, samples_of

# Only the cpu backend emits these, and it computes in f32.
ONLY_F32 = "adaptive_pool attention conv conv_transpose grid_sample matmul pool resize rnn".split()
NEVER = ["nonzero", "conv_filter_gradient", "pool_gradient"]

CONTROL_FLOW = """
%n = builtin.input {name = "n"} : i64[]
%a = builtin.input {name = "a"} : f32[2,3]
%b = builtin.input {name = "b"} : f32[2,3]
%zero = builtin.constant [0] : i64[]
%one = builtin.constant [1] : i64[]
%three = builtin.constant [3] : i64[]
%outer = tensor.tanh(%a)
%go = tensor.less(%zero, %n)
%count, %x, %y, %z = tensor.while(%go, %zero, %a, %b, %a)
    region(%i: i64[], %p: f32[?,?], %q: f32[?,3], %r: f32[?,?]) {
  %any = tensor.less(%zero, %i)
  %turns, %sum = tensor.while(%any, %zero, %r) region(%j: i64[], %s: f32[?,?]) {
    %next_j = tensor.add(%j, %one)
    %again = tensor.less(%next_j, %i)
    %scaled = tensor.mul(%s, %outer)
    %added = tensor.add(%scaled, %p)
    builtin.yield(%again, %next_j, %added)
  }
  %late = tensor.less(%three, %i)
  %picked = tensor.if(%late) region { builtin.yield(%outer) } region {
    %negated = tensor.neg(%sum)
    builtin.yield(%negated)
  }
  %mixed = tensor.add(%picked, %sum)
  %next = tensor.add(%i, %one)
  %more = tensor.less(%next, %n)
  builtin.yield(%more, %next, %q, %p, %mixed)
}
%ratio = tensor.div(%three, %count)
builtin.output(%x) {name = "x"}
builtin.output(%y) {name = "y"}
builtin.output(%z) {name = "z"}
builtin.output(%z) {name = "z again"}
builtin.output(%a) {name = "input"}
builtin.output(%three) {name = "constant"}
builtin.output(%ratio) {name = "ratio"}
"""


def side_by_side(programs):
    """One program that holds them all, with their names kept apart."""
    whole = ProgramText()
    for index, program in enumerate(programs):
        whole.lines.append(re.sub(r'(%(?=v)|name = ")', rf"\1p{index}_", str(program)))
        whole.inputs |= {f"p{index}_{name}": array for name, array in program.inputs.items()}
    return whole


def check_against_session(project, text, inputs, options=None):
    shapes = {name: array.shape for name, array in inputs.items()}
    wanted = oarlock.Session(text.encode(), options=options, shapes=shapes).run(inputs)
    for name, got in project.run(inputs, list(wanted)).items():
        assert_close(got, wanted[name], name, 1e-4 if got.dtype == np.float32 else None)


def check_together(folder, programs, options=None):
    whole = side_by_side(programs)
    project = Project(folder).generate(str(whole), inputs=whole.inputs, options=options).build()
    check_against_session(project, str(whole), whole.inputs, options)
    project.check_contract()


def can_be_emitted(sample):
    name = sample.operator.name.partition(".")[2]
    return name not in NEVER and (name not in ONLY_F32 or sample.operands[0].dtype == np.float32)


def program_of(sample):
    """Its first operand is an input, unless that decides a shape."""
    program = sample.program(CONSTANT_WEIGHTS)
    if sample.decides_shape(0):
        constant = ProgramText()
        constant.constant(program.inputs.pop("x0"))
        program.lines[0] = constant.lines[0]
    return program


def test_the_samples_of_every_operator(tmp_path):
    operators = [op for op in oarlock.operators() if op.name.startswith(("tensor.", "cpu."))]
    samples = [sample for operator in operators for sample in samples_of(operator)]
    programs = [program_of(sample) for sample in samples if can_be_emitted(sample)]
    assert len(programs) > 200
    check_together(tmp_path, programs, {"passes": "off"})


def has_variable_weights(text):
    """Some such convolutions are refused, as packing them in a run would allocate."""
    lists = re.findall(r"tensor\.conv\w*\(%\w+, (.*?)\)", text)
    return any(
        f"{name} = builtin.constant" not in text for name in re.findall(r"%\w+", " ".join(lists))
    )


@pytest.mark.slow
def test_random_programs_of_the_cpu_backend(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/backends/cpu")
    from cpu_cases import FAMILIES, Case

    programs = []
    for name, family in FAMILIES.items():
        for index in range(min(family.count, 12)):
            case = Case(name, index)
            family.build(case)
            is_gradient = family.build.__module__.endswith("gradients")
            if not (case.large or is_gradient or has_variable_weights(str(case.program))):
                programs.append(case.program)
    check_together(tmp_path, programs)


@pytest.fixture(scope="module")
def control_flow(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("control_flow")).generate(CONTROL_FLOW).build()


def loop_inputs(turns):
    a, b = np.random.default_rng(turns).uniform(-1, 1, (2, 2, 3)).astype(np.float32)
    return {"n": np.array(turns), "a": a, "b": b}


@pytest.mark.parametrize("turns", [1, 2, 7])
def test_nested_loops_and_branches_whose_values_change_places(control_flow, turns):
    assert control_flow.code.count("for (bool again") == 2 and "} else {" in control_flow.code
    check_against_session(control_flow, CONTROL_FLOW, loop_inputs(turns))


def test_a_failure_in_a_run_names_its_operator(control_flow):
    with pytest.raises(AssertionError, match="tensor.div: an integer is divided by zero"):
        control_flow.run(loop_inputs(0), "1234567")
