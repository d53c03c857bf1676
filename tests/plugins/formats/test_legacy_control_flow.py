"""Legacy variables, which blocks overwrite, as SSA values."""

import numpy as np
import pytest
from loading import assert_same, load, load_error, run
from paddle_files import ARRAY, BlockIndex, Legacy, noise

X = noise(1, 2)


def counting_model():
    model = Legacy()
    model.feed("x", [1, 2])
    model.feed("n", [1], "int64")
    model.fill("i", [1], 0, "int64")
    model.op("less_than", {"X": "i", "Y": "n"}, "go")
    return model


def count(model):
    model.op("increment", "i", "i")
    model.op("less_than", {"X": "i", "Y": "n"}, "go")


def result(model, n, x=X):
    return next(iter(run(model, x=x, n=np.int64([n])).values()))


def test_a_loop_variable_may_grow():
    model = counting_model()
    model.fill("rows", [1, 2], 7)
    model.fill("late", [1, 2], 0)
    with model.loop("go"):
        model.op("assign", "rows", "late")
        model.op("concat", {"X": ["rows", "x"]}, "rows")
        count(model)
    model.op("shape", {"Input": "late"}, "y")
    model.fetch("y")
    assert [result(model, n)[0] for n in (0, 1, 3)] == [1, 1, 3]


def test_a_loop_does_not_rest_on_declared_input_dimensions():
    model = counting_model()
    with model.loop("go"):
        model.op("scale", "x", "x", scale=2.0)
        count(model)
    model.fetch("x")
    assert load(model).inputs[0].shape == (1, 2)
    assert_same(result(model, 3, noise(4, 5)), noise(4, 5) * 8)


def test_a_variable_that_a_loop_assigns_to_itself_is_not_carried():
    model = counting_model()
    with model.loop("go"):
        model.op("assign", "x", "x")
        count(model)
    model.fetch("x")
    assert "f32" not in next(line for line in str(load(model)).split("\n") if "region(" in line)


@pytest.mark.parametrize("filler", [None, 1.77113e27, 1.77113e279])
def test_a_variable_may_get_its_first_value_in_a_loop(filler):
    model = counting_model()
    model.declare("y", [1, 2])
    if filler:
        model.fill("y", [1], filler, "float64")
    with model.loop("go"):
        model.op("scale", "x", "y", scale=3.0)
        count(model)
    model.fetch("y")
    assert_same(result(model, 2), X * 3)


def test_a_filler_gives_way_in_select_input():
    model = counting_model()
    model.fill("filler", [1], 1.77113e27, "float64")
    model.op("cast", "go", "mask", out_dtype=2)
    model.op("select_input", {"X": ["filler", "x"], "Mask": "mask"}, "y")
    model.fetch("y")
    assert_same(result(model, 1), X)


def test_a_branch_that_does_not_run_keeps_the_old_value():
    model = counting_model()
    with model.branch("go"):
        model.op("scale", "x", "x", scale=2.0)
    model.fetch("x")
    assert_same(result(model, 0), X)
    assert_same(result(model, 1), X * 2)


def test_a_block_may_shadow_an_outer_variable():
    model = counting_model()
    with model.branch("go"):
        model.fill(model.declare("x"), [1, 2], 5)
    model.fetch("x")
    assert_same(result(model, 1), X)


@pytest.mark.parametrize("declared_shape", [[], [1, 2]])
def test_an_array_is_filled_in_a_loop(declared_shape):
    model = counting_model()
    model.declare("array", declared_shape, kind=ARRAY)
    with model.loop("go"):
        model.op("scale", "x", "x", scale=2.0)
        model.op("write_to_array", {"X": "x", "I": "i"}, "array")
        count(model)
    model.op("tensor_array_to_tensor", "array", "y", axis=0)
    model.fetch("y")
    assert_same(result(model, 3), np.concatenate([X * 2, X * 4, X * 8]))


def nested(depth, kind):
    model = counting_model()

    def nest(levels):
        if levels == 0:
            model.op("concat", {"X": ["x", "x"]}, "x")
            return count(model)
        with getattr(model, kind)("go"):
            nest(levels - 1)

    nest(depth)
    model.fetch("x")
    return model


@pytest.mark.parametrize("kind", ["loop", "branch"])
def test_nesting_has_a_limit(kind):
    assert result(nested(12, kind), 1).shape == (2, 2)
    assert "nested deeper than" in load_error(nested(200, kind))


@pytest.mark.parametrize(("index", "words"), [(0, "more than one"), (5, "no block 5")])
def test_a_sub_block_must_exist_and_be_used_once(index, words):
    model = counting_model()
    model.op("while", {"Condition": "go"}, {}, sub_block=BlockIndex(index))
    assert words in load_error(model)
