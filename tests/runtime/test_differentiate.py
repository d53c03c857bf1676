"""Differentiating whole programs: control flow, parameters, names and refusals."""

import numpy as np
import pytest

import oarlock
from support.gradients import Differentiated, as_program
from support.programs import run_on_reference

BRANCHES = """
%x = builtin.input {name = "x"} : f64[?]
%w = builtin.input {name = "w"} : f64[?]
%go = builtin.input {name = "go"} : bool[]
%y, %z = tensor.if(%go) region {
  %wave = tensor.sin(%x)
  %product = tensor.mul(%wave, %w)
  builtin.yield(%product, %x)
} region {
  %inner = tensor.if(%go) region {
    builtin.yield(%w)
  } region {
    %gelu = tensor.gelu(%x)
    builtin.yield(%gelu)
  }
  builtin.yield(%inner, %inner)
}
%sum = tensor.add(%y, %z)
builtin.output(%sum) {name = "y"}
"""

# The state grows by one element in each turn.
LOOP = """
%x = builtin.input {name = "x"} : f64[?]
%w = builtin.input {name = "w"} : f64[1]
%turns = builtin.input {name = "turns"} : i64[]
%zero = builtin.constant [0] : i64[]
%one = builtin.constant [1] : i64[]
%go = tensor.less(%zero, %turns)
%count, %y = tensor.while(%go, %zero, %x) region(%i: i64[], %state: f64[?]) {
  %scaled = tensor.mul(%state, %w)
  %bent = tensor.tanh(%scaled)
  %longer = tensor.concat(%bent, %w) {axis = 0}
  %next = tensor.add(%i, %one)
  %again = tensor.less(%next, %turns)
  builtin.yield(%again, %next, %longer)
}
%z = tensor.mul(%y, %w)
builtin.output(%z) {name = "y"}
builtin.output(%count) {name = "count"}
"""

# The inner loop turns once more each time.
NESTED_LOOPS = """
%x = builtin.input {name = "x"} : f64[?]
%zero = builtin.constant [0] : i64[]
%one = builtin.constant [1] : i64[]
%three = builtin.constant [3] : i64[]
%go = builtin.constant [1] : bool[]
%count, %y = tensor.while(%go, %one, %x) region(%i: i64[], %outer: f64[?]) {
  %turns, %z = tensor.while(%go, %zero, %outer) region(%j: i64[], %inner: f64[?]) {
    %wave = tensor.sin(%inner)
    %product = tensor.mul(%wave, %outer)
    %sum = tensor.add(%product, %x)
    %next = tensor.add(%j, %one)
    %again = tensor.less(%next, %i)
    builtin.yield(%again, %next, %sum)
  }
  %more = tensor.less(%i, %three)
  %following = tensor.add(%i, %one)
  builtin.yield(%more, %following, %z)
}
builtin.output(%y) {name = "y"}
"""

CUBE = """
parameter "w" : f64[] = x"0000000000000040"
%x = builtin.input {name = "x"} : f64[]
%n = builtin.input {name = "n"} : i64[]
%w = builtin.get_parameter {name = "w"}
%square = tensor.mul(%x, %x)
%cube = tensor.mul(%square, %x)
%y = tensor.mul(%cube, %w)
builtin.output(%y) {name = "y"}
"""

X = np.array([0.3, -1.2, 0.7])


def names(infos):
    return [info.name for info in infos]


@pytest.mark.parametrize("go", [True, False])
def test_branches_to_the_second_order(go):
    first = Differentiated(BRANCHES, {"x": X, "w": np.array([1.5]), "go": np.array(go)}).check()
    Differentiated(first.program, first.inputs).check()


@pytest.mark.parametrize("turns", [0, 1, 4])
def test_loops(turns):
    Differentiated(LOOP, {"x": X, "w": np.array([1.5]), "turns": np.array(turns)}).check()


def test_nested_loops():
    Differentiated(NESTED_LOOPS, {"x": X}).check()


def test_the_second_order_of_a_loop_is_refused():
    with pytest.raises(oarlock.Error, match=r"gradient of tensor\.while.*list"):
        oarlock.differentiate(oarlock.differentiate(as_program(LOOP)))


def test_a_parameter_becomes_an_input():
    program = oarlock.differentiate(as_program(CUBE), ["w"])
    assert names(program.inputs) == ["x", "n", "w", "y@GRAD"]
    results = run_on_reference(program, list(map(np.array, [3.0, 0, 5.0, 1.0])))
    assert dict(zip(names(program.outputs), results)) == {"y": 135, "w@GRAD": 27}


def test_three_orders_and_their_names():
    program = as_program(CUBE)
    for _ in range(3):
        program = oarlock.differentiate(program, "x")
    assert names(program.outputs) == ["y", "x@GRAD", "x@GRAD2", "x@GRAD3"]
    ones = {"y@GRAD", "x@GRAD@GRAD", "x@GRAD2@GRAD"}
    inputs = {info.name: np.array(info.name in ones, info.dtype) for info in program.inputs}
    assert run_on_reference(program, inputs | {"x": np.array(3.0)}) == [54, 54, 36, 12]


@pytest.mark.parametrize(
    "name, message", [("v", "no input or parameter 'v'"), ("n", "'n' holds i64")]
)
def test_bad_names(name, message):
    with pytest.raises(oarlock.Error, match=message):
        oarlock.differentiate(as_program(CUBE), [name])


@pytest.mark.parametrize(
    "lines, message",
    [
        ('%y = paddle.digamma(%x) @ "layer"', r"paddle\.digamma \(layer\): .*neither a gradient"),
        ("%y = nobody.knows(%x) : f32[2]", r"nobody\.knows: no loaded plugin defines"),
        (
            "%l = tensor.list(%x) {element = f32[2]}\n%y = tensor.list_concat(%l) {axis = 0}",
            r"tensor\.list_concat: .*neither a gradient",
        ),
    ],
)
def test_an_operator_without_a_gradient_matters_only_on_the_way(lines, message):
    program = as_program(f"""
        %x = builtin.input {{name = "x"}} : f32[2]
        %w = builtin.input {{name = "w"}} : f32[2]
        {lines}
        %z = tensor.mul(%y, %w)
        builtin.output(%z) {{name = "z"}}""")
    assert names(oarlock.differentiate(program, ["w"]).outputs) == ["z", "w@GRAD"]
    with pytest.raises(oarlock.Error, match=message):
        oarlock.differentiate(program, ["x"])
