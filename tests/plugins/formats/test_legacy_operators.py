"""Operators and defaults of Paddle 1.x and early 2.x, which later releases do not export."""

import numpy as np
import pytest
from loading import assert_same, load, load_error, run
from paddle_files import Legacy, Variable, noise

import oarlock

X = noise(2, 3, 4)
IMAGE = noise(1, 2, 3, 4)
TABLE, IDS = noise(5, 3), np.int64([[4], [0], [2]])
Y3, W12, W43, W4, ROWS = noise(3), noise(12, 5), noise(4, 2, 3), noise(4, 5), noise(2, 4, seed=1)
PADS = [(0, 0), (0, 0), (1, 0), (2, 1)]


def cosine(a, b):
    return (a * b).sum(1, keepdims=True) / np.sqrt((a * a).sum(1) * (b * b).sum(1))[:, None]


# The operator, its inputs by slot, its attributes, and its result.
CASES = [
    ("elementwise_add", {"X": X, "Y": Y3}, {"axis": 1}, X + Y3[:, None]),
    ("elementwise_sub", {"X": Y3, "Y": X}, {"axis": 1}, Y3[:, None] - X),
    ("elementwise_mul", {"X": X, "Y": X[:, :, 0]}, {"axis": 0}, X * X[:, :, :1]),
    ("less_than", {"X": X, "Y": Y3}, {"axis": 1}, X < Y3[:, None]),
    ("mul", {"X": X, "Y": W12}, {}, X.reshape(2, 12) @ W12),
    ("mul", {"X": X, "Y": W43}, {"x_num_col_dims": 2}, np.tensordot(X, W43, 1)),
    ("matmul", {"X": X, "Y": W4.T}, {"transpose_Y": True, "alpha": 0.5}, X @ W4 * 0.5),
    (
        "fc",
        {"Input": X, "W": W4, "Bias": W4[0]},
        {"in_num_col_dims": 2, "activation_type": "relu"},
        np.maximum(X @ W4 + W4[0], 0),
    ),
    ("cos_sim", {"X": X[:, 0], "Y": ROWS}, {}, cosine(X[:, 0], ROWS)),
    ("flatten", {"X": X}, {"axis": 2}, X.reshape(6, 4)),
    ("flatten2", {"X": X}, {}, X.reshape(2, 12)),
    ("flatten2", {"X": X}, {"axis": 0}, X.reshape(1, 24)),
    ("reshape", {"X": X}, {"shape": [0, -1]}, X.reshape(2, 12)),
    ("transpose", {"X": X}, {"axis": [2, 0, 1]}, X.transpose(2, 0, 1)),
    ("unsqueeze", {"X": X}, {"axes": [1]}, X[:, None]),
    ("expand", {"X": X}, {"expand_times": [1, 2, 1]}, np.tile(X, (1, 2, 1))),
    ("lookup_table", {"W": TABLE, "Ids": IDS}, {}, TABLE[IDS[:, 0]]),
    ("one_hot", {"X": IDS}, {"depth": 5}, np.eye(5, dtype="f")[IDS[:, 0]]),
    ("top_k", {"X": X}, {"k": 2}, -np.sort(-X)[..., :2]),
    ("pad2d", {"X": IMAGE}, {"paddings": [1, 0, 2, 1]}, np.pad(IMAGE, PADS)),
    (
        "pad2d",
        {"X": IMAGE},
        {"paddings": [1, 0, 2, 1], "mode": "edge"},
        np.pad(IMAGE, PADS, "edge"),
    ),
    ("pad2d", {"X": IMAGE, "Paddings": np.int32([1, 0, 2, 1])}, {}, np.pad(IMAGE, PADS)),
    (
        "nearest_interp",
        {"X": IMAGE},
        {"scale": 2.0, "align_corners": False},
        IMAGE.repeat(2, 2).repeat(2, 3),
    ),
    (
        "bilinear_interp",
        {"X": np.float32([[[[0, 3]]]])},
        {"scale": 0.0, "out_h": 1, "out_w": 4},
        np.float32([[[[0, 1, 2, 3]]]]),
    ),
    ("pow", {"X": X, "FactorTensor": np.float32([2])}, {}, X * X),
    ("isfinite", {"X": np.float32([1, np.inf])}, {}, False),
    ("isinf", {"X": np.float32([1, np.inf])}, {}, True),
    ("reduce_sum", {"X": X}, {}, X.sum(0)),
    ("reduce_max", {"X": X}, {"dim": [1], "reduce_all": True}, X.max()),
    ("arg_max", {"X": X}, {"axis": 1, "dtype": -1}, X.argmax(1)),
    ("leaky_relu", {"X": X}, {}, np.maximum(X, X * 0.02)),
    ("hard_sigmoid", {"X": X}, {}, X * 0.2 + 0.5),
    ("dropout", {"X": X}, {"is_test": True}, X * 0.5),
    ("swish", {"X": X}, {"beta": 2.0}, X / (1 + np.exp(-X))),
    *[
        (
            "multiclass_nms",
            {"BBoxes": np.float32([[[0, 0, 1, 1]]]), "Scores": np.float32([[[0], [0.5]]])},
            {"score_threshold": threshold, "nms_top_k": 9, "keep_top_k": 9},
            np.float32(want),
        )
        for threshold, want in [(0.25, [[1, 0.5, 0, 0, 1, 1]]), (0.75, [[-1]])]
    ],
    ("fill_constant", {}, {"shape": [1], "dtype": 3, "str_value": str(2**62 + 1)}, [2**62 + 1]),
    ("fill_constant", {}, {"shape": [1], "str_value": "-inf"}, np.float32([-np.inf])),
    ("assign_value", {}, {"shape": [2], "dtype": 2, "int32_values": [4, 5]}, np.int32([4, 5])),
    (
        "set_value",
        {"Input": Y3},
        {"axes": [0], "starts": [1], "ends": [2], "shape": [1], "fp32_values": [7.0]},
        np.float32([Y3[0], 7, Y3[2]]),
    ),
    (
        "strided_slice",
        {"Input": X},
        {"axes": [0, 2], "starts": [1, 0], "ends": [2, 4], "strides": [1, 2], "decrease_axis": [0]},
        X[1, :, ::2],
    ),
]


def one_operator(kind, inputs, attributes):
    model = Legacy()
    for slot, array in inputs.items():
        model.feed(slot, array.shape, array.dtype)
    model.op(kind, {slot: slot for slot in inputs}, "y", **attributes)
    model.fetch("y")
    return model


@pytest.mark.parametrize(("kind", "inputs", "attributes", "want"), CASES, ids=[c[0] for c in CASES])
def test_operator(kind, inputs, attributes, want):
    got = run(one_operator(kind, inputs, attributes), **inputs)["y"]
    assert_same(got, want)
    assert got.dtype.kind == "f" or np.array_equal(got, want)


def test_a_scalar_that_is_declared_with_one_axis_has_it():
    model = Legacy()
    model.feed("x", [-1, 3, 4])
    model.op("shape", {"Input": "x"}, "shape")
    model.declare("batch", [1], "int32")
    model.op(
        "slice", {"Input": "shape"}, "batch", axes=[0], starts=[0], ends=[1], decrease_axis=[0]
    )
    model.op("concat", {"X": ["batch", "shape"]}, "y")
    model.fetch("y")
    assert_same(run(model, x=X)["y"], np.int32([2, 2, 3, 4]))


def test_tensors_override_attributes_in_each_operators_own_order():
    model = Legacy()
    model.feed("x", X.shape)
    for name, value in {"one": 1, "two": 2, "rest": -1}.items():
        model.fill(name, [1], value, "int32")
    model.op(
        "reshape2", {"X": "x", "ShapeTensor": ["two", "rest"], "Shape": "rest"}, "a", shape=[4, 6]
    )
    starts = {"Input": "x", "StartsTensor": "one", "StartsTensorList": ["two"]}
    model.op("slice", starts, "b", axes=[1], starts=[0], ends=[3])
    model.op("reduce_sum", "x", "c", dim=Variable("two"))
    model.fetch("a", "b", "c")
    wanted = [X.reshape(2, 12), X[:, 1:], X.sum(2)]
    for got, want in zip(run(model, x=X).values(), wanted, strict=True):
        assert_same(got, want)


def test_inputs_and_outputs_are_in_the_order_of_their_columns():
    model = Legacy()
    for column, name in (1, "second"), (0, "first"):
        model.op("feed", "feed", model.declare(name, [1]), col=column)
        model.op("fetch", name, "fetch", col=1 - column)
    program = load(model)
    assert [info.name for info in program.inputs] == ["first", "second"]
    assert [info.name for info in program.outputs] == ["second", "first"]


def test_unknown_operators_load_and_are_listed_together():
    model = Legacy()
    model.feed("x", [2])
    model.op("first_secret", "x", model.declare("a", [2]), power=2)
    model.op("relu", "a", "b")
    model.fill("go", [1], 1, "bool")
    with model.branch("go"):
        model.op("second_secret", "b", model.declare("c", [2]))
        model.op("assign", "c", "b")
    model.fetch("b")
    with pytest.raises(oarlock.Error, match=r"(?s)first_secret.*second_secret"):
        oarlock.Session(load(model))


def test_unknown_operators_are_listed_even_if_what_follows_them_fails():
    model = Legacy()
    model.feed("x", [2])
    model.op("first_secret", "x", "a")
    model.op("transpose2", "a", "b", axis=[1, 0])
    model.op("second_secret", "b", "c")
    message = load_error(model)
    assert "first_secret" in message and "second_secret" in message


@pytest.mark.parametrize(
    ("kind", "attributes", "words"),
    [
        ("softmax", {"axis": [1, 2]}, "attribute 'axis'"),
        ("cast", {"out_dtype": 99}, "dtype 99"),
        ("clip", {}, "'min' is missing"),
        ("flatten2", {"axis": 7}, "axis 7"),
    ],
)
def test_a_bad_attribute_is_named_with_its_operator(kind, attributes, words):
    message = load_error(one_operator(kind, {"X": X}, attributes))
    assert kind in message and words in message


def test_a_variable_without_a_value_is_named():
    model = Legacy()
    model.op("relu", "ghost", "y")
    assert "'ghost', which has no value" in load_error(model)


def test_a_feed_replaces_a_stored_value():
    model = Legacy()
    model.feed("x", Y3.shape)
    model.weight("x", Y3)
    model.op("scale", "x", "y", scale=2.0)
    model.fetch("y")
    assert_same(run(model, x=Y3 + 1)["y"], 2 * (Y3 + 1))
