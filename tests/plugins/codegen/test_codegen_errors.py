"""What the generator refuses, and what it does to folders. Nothing here is built."""

import re

import numpy as np
import pytest
from generated_project import files_of

import oarlock
from project import corpus_model
from running import COUNT_UP, DIGITS_MODEL, DIGITS_SAMPLE, command, identity

TWO_INPUTS = b"""
%a = builtin.input {name = "a"} : f32[?,3]
%b = builtin.input {name = "b"} : f32[?,?]
%sum = tensor.add(%a, %b)
builtin.output(%sum) {name = "sum"}
"""

GROWING_LOOP = """
%x = builtin.input {name = "x"} : f32[1]
%go = builtin.input {name = "go"} : bool[]
%y = tensor.if(%go) region {
  %long = tensor.while(%go, %x) region(%part: f32[?]) {
    %longer = tensor.concat(%part, %x) {axis = 0}
    %stop = tensor.not(%go)
    builtin.yield(%stop, %longer)
  }
  builtin.yield(%long)
} region { builtin.yield(%x) }
builtin.output(%y) {name = "y"}
"""


def refusal(folder, model, **options):
    with pytest.raises(oarlock.Error) as caught:
        oarlock.codegen(
            model.encode() if isinstance(model, str) else model, folder / "out", **options
        )
    assert list(folder.iterdir()) == []
    return str(caught.value)


def test_an_unknown_dimension_is_named_with_the_flag_to_add(tmp_path):
    error = refusal(tmp_path, TWO_INPUTS)
    assert "'a' is f32[?, 3], with dimension 0 unknown: add --shape a=N,3" in error
    assert "dimensions 0, 1 unknown: add --shape b=N,N" in error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shapes": {"c": [1]}}, "no input 'c'; its inputs are 'a', 'b'"),
        ({"shapes": {"a": [1, 4], "b": [1, 4]}}, "input 'a' is [?, 3] and cannot have the shape"),
        ({"shapes": {"a": [2, 3], "b": [5, 3]}}, "tensor.add"),
        ({"shapes": {"a": [None, 3], "b": [1, 3]}}, "--shape a=N,3"),
        ({"shapes": {"a": [[1, 3], [2, 3]], "b": [[1, 1], [1, 3], [2, 1]]}}, "'b' has 3 shapes"),
        ({"shapes": {"a": [[1, 3], [1, 3]], "b": [1, 3]}}, "the same shapes are given twice"),
        ({"shapes": {"a": [2**40, 3], "b": [2**40, 3]}}, "2,000 MiB"),
        ({"shapes": {"a": "1,3"}}, "shapes must be a dict"),
        ({"shapes": {"": [1, 3]}, "inputs": {"a": np.ones((2, 3), "f")}}, "none of its shapes"),
        ({"shapes": {"": [1, 3]}, "inputs": {"a": np.ones((1, 3))}}, "its sample is f64"),
        ({"shapes": {"": [1, 3]}, "options": {"typo": 1}}, "there is no option 'typo'"),
    ],
)
def test_bad_arguments_are_explained(tmp_path, options, message):
    assert message in refusal(tmp_path, TWO_INPUTS, **options)


def test_operators_without_code_are_listed_together(tmp_path):
    error = refusal(
        tmp_path,
        """
        %x = builtin.input {name = "x"} : f64[1,4,4,4]
        %product = tensor.matmul(%x, %x) @ "first layer"
        %y = tensor.resize(%product)
            {kind = "linear", coordinates = "asymmetric", scales = [2.0, 2.0]}
        builtin.output(%y) {name = "y"}
        """,
    )
    assert "tensor.matmul on f64 (first layer); tensor.resize on f64" in error


def test_a_loop_whose_values_grow_is_refused(tmp_path):
    assert "tensor.while, through which a shape depends on data" in refusal(tmp_path, GROWING_LOOP)


def test_the_self_test_takes_other_inputs_where_made_up_ones_fail(tmp_path):
    model = b"""
    %i = builtin.input {name = "i"} : i64[1]
    %table = builtin.constant [0.5] : f32[1]
    %y = tensor.gather(%table, %i) {axis = 0}
    builtin.output(%y) {name = "y"}
    """
    assert re.search("--inputs can replace: .*tensor.gather", refusal(tmp_path, model))
    oarlock.codegen(model, tmp_path / "out", inputs={"i": np.zeros(1, np.int64)})


def test_the_command_and_python_give_the_same_files_each_time(tmp_path):
    model = corpus_model("ppocr_cls")
    command(
        "codegen",
        model,
        "--shape",
        "x=1,3,48,192",
        "--shape",
        "x=4,3,48,160",
        "--out",
        tmp_path / "a",
    )
    oarlock.codegen(
        model / "inference.pdmodel",
        tmp_path / "b",
        shapes={"x": [(1, 3, 48, 192), (4, 3, 48, 160)]},
    )
    files = files_of(tmp_path / "a")
    assert files == files_of(tmp_path / "b")
    assert b"ppocr_cls_model_variant_count = 2" in files["include/ppocr_cls_model.h"]
    assert not [path for path in files if str(tmp_path).encode() in files[path]]


def test_variants_share_weights_and_kernels_and_no_others_are_copied(tmp_path):
    model, shapes = corpus_model("ppocr_cls"), [(1, 3, 48, 192), (4, 3, 48, 160)]
    oarlock.codegen(model, tmp_path / "one", shapes={"x": shapes[0]})
    oarlock.codegen(model, tmp_path / "two", shapes={"x": shapes})
    one, two = files_of(tmp_path / "one"), files_of(tmp_path / "two")
    assert one["data/ppocr_cls_model_weights.bin"] == two["data/ppocr_cls_model_weights.bin"]
    assert one["src/model.cpp"].count(b"make_kernel") == two["src/model.cpp"].count(b"make_kernel")
    assert "kernels/cpu/micro/depthwise.cpp" in one
    assert not [
        path for path in one if any(word in path for word in ["winograd", "attention", "rnn"])
    ]


def test_an_earlier_project_is_replaced_whole(tmp_path):
    command("codegen", DIGITS_MODEL, "--input", DIGITS_SAMPLE, "--out", tmp_path / "out")
    for folder in ["out", "fresh"]:
        oarlock.codegen(COUNT_UP.encode(), tmp_path / folder)
    assert files_of(tmp_path / "out") == files_of(tmp_path / "fresh")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fresh", "out"]


def test_the_current_folder_can_be_the_output(tmp_path):
    folder = tmp_path.stat().st_ino
    for _ in range(2):
        command("codegen", DIGITS_MODEL, "--input", DIGITS_SAMPLE, "--out", ".", cwd=tmp_path)
    assert (tmp_path / "main.cpp").exists() and tmp_path.stat().st_ino == folder


@pytest.mark.parametrize("was_generated", [False, True])
@pytest.mark.parametrize("path", ["notes.txt", "main.cpp", "src/.hidden", "build/cache"])
def test_a_folder_with_other_or_edited_files_is_left_alone(tmp_path, path, was_generated):
    if was_generated:
        oarlock.codegen(COUNT_UP.encode(), tmp_path)
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).write_text("mine")
    before = files_of(tmp_path)
    with pytest.raises(oarlock.Error, match="choose a new or empty folder"):
        oarlock.codegen(identity("f32[1]").encode(), tmp_path)
    assert files_of(tmp_path) == before


def test_the_command_reports_wrong_usage_and_places_it_cannot_write(tmp_path):
    assert "--out is required" in command("codegen", DIGITS_MODEL, status=2).stderr
    assert (
        "--shape takes"
        in command("codegen", DIGITS_MODEL, "--shape", "x=a", "-o", tmp_path, status=2).stderr
    )
    (tmp_path / "file").touch()
    for out, message in [("file", "is not a folder"), ("file/out", "Not a directory")]:
        arguments = ["--input", DIGITS_SAMPLE, "--out", tmp_path / out]
        assert message in command("codegen", DIGITS_MODEL, *arguments, status=1).stderr
