"""PIR's revisions, spellings and in-place operators."""

import json

import numpy as np
import pytest
from loading import assert_same, load, load_error, run
from paddle_files import Pir, affine, noise, pir_type, tagged

import oarlock

X = noise(2, 4)


@pytest.mark.parametrize(
    "restyle",
    [
        lambda document: json.dumps(document, indent=2).encode(),
        lambda document: json.dumps(document, indent="\t").replace("\n", "\r\n").encode(),
        lambda document: json.dumps(document).encode("utf-8-sig"),
        lambda document: b"\n" + json.dumps(dict(reversed(document.items()))).encode() + b"\n",
    ],
)
def test_the_style_of_the_text_changes_nothing(tmp_path, restyle):
    model = affine(Pir)
    model.save(tmp_path).write_bytes(restyle(model.document()))
    assert str(load(tmp_path)) == str(load(model))


def test_other_text_is_explained(tmp_path):
    graph = affine(Pir).save(tmp_path)
    (tmp_path / "config.json").write_text("{}")
    assert load(tmp_path).inputs[0].name == "x"
    assert "not a Paddle graph" in load_error(tmp_path / "config.json")
    graph.write_text(graph.read_text(), encoding="utf-16")
    assert "UTF-16" in load_error(graph)


@pytest.mark.parametrize(("version", "kind"), [(1, "0.a_f32"), (4, "0.a_f64"), (9, "0.a_f64")])
def test_any_revision_and_width_is_read(version, kind):
    model = Pir(version)
    model.fetch(
        y=model.op("leaky_relu", model.data("x", X.shape), negative_slope=tagged(kind, 0.25))
    )
    assert_same(run(model, x=X)["y"], np.maximum(X, X / 4))


@pytest.mark.parametrize("text", ["INF", "-INF", "NaN", "NAN"])
def test_numbers_that_are_not_finite(text):
    model = Pir()
    model.fetch(y=model.full([1], {"#": "0.a_f64", "VD": text}))
    assert_same(run(model)["y"], np.float32([float(text)]))


def test_an_integer_scalar_is_exact():
    model = Pir()
    model.fetch(y=model.full([1], tagged("1.a_scalar", ["int64", 2**62 + 1]), "int64"))
    assert run(model)["y"].tolist() == [2**62 + 1]


def test_a_result_that_only_old_files_have_is_dropped():
    model = Pir(1)
    types = [pir_type([8]), pir_type([0, 2, 4])]
    model.fetch(
        y=model.op("flatten", model.data("x", X.shape), types=types, start_axis=0, stop_axis=1)
    )
    assert_same(run(model, x=X)["y"], X.ravel())


def test_an_export_that_is_not_trainable_has_no_flags():
    model = affine(Pir)
    for op in model.ops:
        op.pop("OA", None)
    assert str(load(model)) == str(load(affine(Pir)))


def test_an_in_place_operator_changes_every_later_use():
    model = Pir()
    x = model.op("assign", model.data("x", X.shape))
    before = model.op("assign", x)
    model.op("add_", model.op("relu_", x), before)
    model.fetch(before=before, after=x)
    outputs = run(model, x=X)
    assert_same(outputs["before"], X)
    assert_same(outputs["after"], np.maximum(X, 0) + X)


@pytest.mark.parametrize("n", [0, 1, 3])
def test_regions_may_overwrite_outer_values(n):
    model = Pir()
    x, limit = model.data("x", X.shape), model.data("n", [], "int64")
    zero, one = model.full([], 0, "int64"), model.full([], 1, "int64")

    def double():
        model.op("add_", x, x)
        return []

    def body(i):
        regions = [model.region(double), model.region(list)]
        model.op("if", model.op("less_than", zero, i), types=[], regions=regions)
        i = model.op("add", i, one)
        return model.op("less_than", i, limit), i

    types = [pir_type([], "int64")]
    model.op(
        "while",
        model.op("less_than", zero, limit),
        zero,
        types=types,
        regions=[model.region(body, types)],
    )
    model.fetch(y=x)
    assert_same(run(model, x=X, n=np.int64(n))["y"], X * 2 ** max(n - 1, 0))


def test_a_value_of_a_region_is_not_visible_after_it():
    model, inner = Pir(), []
    regions = [model.region(lambda: inner.append(model.full([], 1)) or []), model.region(list)]
    model.op("if", model.full([], 1, "bool"), types=[], regions=regions)
    model.fetch(y=inner[0])
    assert "which nothing defines there" in load_error(model)


def test_unknown_operators_load_and_are_listed_together():
    model = Pir()
    first = model.op("first_secret", model.data("x", [2]), types=[pir_type([2]), {"#": "NULL"}])
    model.fetch(y=model.op("3.second_secret", model.op("relu", first), names=["a", "b"]))
    with pytest.raises(oarlock.Error, match=r"(?s)first_secret.*second_secret"):
        oarlock.Session(load(model))


def test_rank_and_nesting_have_limits():
    model = Pir()
    model.data("x", [1] * 13)
    assert "limit of 12" in load_error(model)

    model = Pir()
    go = model.full([], 1, "bool")

    def nest(levels):
        if levels:
            regions = [model.region(lambda: nest(levels - 1)), model.region(list)]
            model.op("if", go, types=[], regions=regions)
        return []

    nest(100)
    assert "nested deeper than" in load_error(model)
