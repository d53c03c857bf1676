"""Branches, loops and lists."""

import numpy as np
import pytest

import oarlock
from support.programs import reference_session, run_on_reference

BRANCH = """
%flag = builtin.input {name = "flag"} : bool[?]
%x = builtin.input {name = "x"} : f32[2]
%y, %which = tensor.if(%flag) region() {
  %twice = tensor.concat(%x, %x) {axis = 0}
  %one = builtin.constant [1] : i64[]
  builtin.yield(%twice, %one)
} region() {
  %two = builtin.constant [2] : i64[]
  builtin.yield(%x, %two)
}
builtin.output(%y) {name = "y"}
builtin.output(%which) {name = "which"}
"""

# Appends i * x to a list, and to a growing tensor if i is odd, for each i below n.
LOOP = """
%n = builtin.input {name = "n"} : i64[]
%x = builtin.input {name = "x"} : i64[2]
%zero = builtin.constant [0] : i64[]
%one = builtin.constant [1] : i64[]
%go = tensor.less(%zero, %n)
%empty = tensor.list {element = i64[2]}
%count, %odd, %all = tensor.while(%go, %zero, %x, %empty)
    region(%i: i64[], %grown: i64[?], %list: list<i64[2]>) {
  %row = tensor.mul(%x, %i)
  %bit = tensor.and(%i, %one)
  %is_odd = tensor.equal(%bit, %one)
  %next_grown = tensor.if(%is_odd) region() {
    %longer = tensor.concat(%grown, %row) {axis = 0}
    builtin.yield(%longer)
  } region() {
    builtin.yield(%grown)
  }
  %next_list = tensor.list_set(%list, %i, %row)
  %next_i = tensor.list_size(%next_list)
  %again = tensor.less(%next_i, %n)
  builtin.yield(%again, %next_i, %next_grown, %next_list)
}
%rows = tensor.list_concat(%all) {axis = 0, stack = true}
%columns = tensor.list_concat(%all) {axis = 1, stack = true}
builtin.output(%count) {name = "count"}
builtin.output(%odd) {name = "odd"}
builtin.output(%rows) {name = "rows"}
builtin.output(%columns) {name = "columns"}
"""

LISTS = """
%a = builtin.input {name = "a"} : f32[?,?]
%b = builtin.input {name = "b"} : f32[?,?]
%i = builtin.input {name = "i"} : i32[?]
%list = tensor.list(%a, %b) {element = f32[?,?]}
"""
A, B = np.arange(4, dtype="f4").reshape(2, 2), np.array([[8], [9]], "f4")


def run_with_list(lines, index, a=A, b=B):
    text = f'{LISTS}{lines}\nbuiltin.output(%y) {{name = "y"}}'
    return run_on_reference(text, [a, b, np.array(index, "i4")])[0].tolist()


def test_if_runs_one_branch_and_its_results_may_differ_in_size():
    session, x = reference_session(BRANCH), np.array([1, 2], "f4")
    assert session.outputs[0].shape == (None,)
    for flag, y, which in [(True, [1, 2, 1, 2], 1), (False, [1, 2], 2)]:
        results = session.run([np.array([flag]), x])
        assert (results["y"].tolist(), results["which"]) == (y, which)


@pytest.mark.parametrize("size", [0, 2])
def test_a_condition_has_one_element(size):
    with pytest.raises(oarlock.Error, match="tensor.if.*must have one element"):
        run_on_reference(BRANCH, [np.ones(size, bool), np.ones(2, "f4")])


@pytest.mark.parametrize("n", [0, 1, 5])
def test_while_carries_scalars_growing_tensors_and_lists(n):
    x = np.array([3, 4])
    count, odd, rows, columns = run_on_reference(LOOP, [np.array(n), x])
    want = np.outer(np.arange(n), x)
    assert count == n
    np.testing.assert_array_equal(odd, np.concatenate([x, *want[1::2]]), strict=True)
    np.testing.assert_array_equal(rows, want, strict=True)
    np.testing.assert_array_equal(columns, want.T, strict=True)


@pytest.mark.parametrize(("index", "want"), [(0, A), (1, B), (-1, B), (-2, A)])
def test_list_get(index, want):
    assert run_with_list("%y = tensor.list_get(%list, %i)", [index]) == want.tolist()


SET = "%new = tensor.list_set(%list, %i, %b)\n%y = tensor.list_concat(%new) {axis = 1}"


@pytest.mark.parametrize(("index", "want"), [(0, [B, B]), (-1, [A, B]), (2, [A, B, B])])
def test_list_set_replaces_or_appends(index, want):
    assert run_with_list(SET, [index]) == np.hstack(want).tolist()


def test_list_set_leaves_the_old_list_alone():
    lines = """%new = tensor.list_set(%list, %i, %b)
        %after = tensor.list_get(%new, %i)
        %before = tensor.list_get(%list, %i)
        %y = tensor.concat(%after, %before) {axis = 1}"""
    assert run_with_list(lines, [0]) == np.hstack([B, A]).tolist()


def test_list_concat_skips_empty_elements():
    assert run_with_list("%y = tensor.list_concat(%list) {axis = 1}", [], A[:, :0]) == B.tolist()


@pytest.mark.parametrize(
    ("lines", "index", "message"),
    [
        ("%y = tensor.list_get(%list, %i)", [2], "index 2 is out of range for a list of 2"),
        ("%y = tensor.list_get(%list, %i)", [-3], "index -3 is out of range"),
        ("%y = tensor.list_get(%list, %i)", [], "must have one element"),
        (SET, [3], "index 3 is out of range"),
        (
            "%y = tensor.list_concat(%list) {axis = 0}",
            [],
            r"cannot join f32\[2, 2\] and f32\[2, 1\]",
        ),
        ("%y = tensor.list_concat(%list) {axis = 2, stack = true}", [], "cannot join"),
    ],
)
def test_list_errors(lines, index, message):
    with pytest.raises(oarlock.Error, match=f"tensor.list_.*{message}"):
        run_with_list(lines, index)
