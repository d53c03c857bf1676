import numpy as np
import pytest
from pass_checks import assert_same_results, check, load, run, window

import oarlock

IMAGE = (2, 6, 7, 4)


def affine(result, operand, shape="4"):
    return f"""
        %{result}_s = constant random : f32[{shape}]
        %{result}_t = constant random : f32[{shape}]
        %{result}_m = mul(%{result}_s, %{operand})
        %{result} = sub(%{result}_m, %{result}_t)
        """


def conv(result, operand, shape, op="conv", bias=True, **attrs):
    return f"""
        %{result}_w = constant random : f32[{shape}]
        %{result}_b = constant random : f32[{shape.split(",")[0]}]
        %{result} = {op}(%{operand}, %{result}_w{f", %{result}_b" * bias}) {window(**attrs)}
        """


def on_image(*parts):
    return "%x = input : f32[?,?,?,4]\n" + "\n".join(parts) + "\noutput(%y)"


@pytest.mark.parametrize(
    "layer",
    [
        conv("c", "x", "6,3,3,4", pad=1),
        conv("c", "x", "6,3,3,2", groups=2, bias=False),
        conv("c", "x", "6,2,2,2", "conv_transpose", stride=2, groups=2, output_padding=[0, 0]),
    ],
    ids=["dense", "grouped", "transposed"],
)
def test_affines_after_a_conv_fold(layer):
    text = on_image(layer, affine("a", "c", "1,1,1,6"), affine("y", "a", "1"))
    check(text, "conv_transpose" if "transpose" in layer else "conv", [IMAGE])


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        (conv("y", "a", "6,1,1,4"), "conv"),
        (conv("y", "a", "6,3,3,2", groups=2, stride=2), "conv"),
        (conv("y", "a", "4,3,3,1", groups=4, pad=1), "mul add conv"),
        (conv("y", "a", "6,3,3,4", same="true"), "mul add conv"),
        (
            conv("y", "a", "6,3,3,4", "conv_transpose", stride=2, output_padding=[0, 0]),
            "mul add conv_transpose",
        ),
    ],
    ids=["pointwise", "unpadded", "padded", "same", "transposed"],
)
def test_a_shift_before_a_conv_folds_only_without_padding(layer, expected):
    check(on_image(affine("a", "x"), layer), expected, [IMAGE])


def test_a_scale_before_a_padded_conv_folds():
    scale = "%s = constant random : f32[4]\n%a = div(%x, %s)"
    check(on_image(scale, conv("y", "a", "6,3,3,4", pad=1)), "conv", [IMAGE])


def test_an_affine_along_another_axis_stays():
    text = on_image(conv("c", "x", "7,1,1,4"), affine("y", "c", "7,1"))
    check(text, "conv mul add", [IMAGE])


def test_a_result_with_another_use_is_not_changed():
    text = on_image(conv("c", "x", "4,1,1,4"), affine("y", "c"), "output(%c)")
    check(text, "conv mul add", [IMAGE])


def test_a_shared_filter_is_not_changed_for_its_other_user():
    again = f"%d = conv(%r, %c_w, %c_b) {window()}"
    text = on_image(
        conv("c", "x", "4,1,1,4"), affine("a", "c"), "%r = relu(%a)", again, affine("y", "d")
    )
    check(text, "conv relu conv", [IMAGE])


def test_optimising_leaves_the_weights_of_the_program_alone():
    program = load(on_image(conv("c", "x", "4,3,3,4"), affine("y", "c")))
    before = run(program, [IMAGE])
    oarlock.optimize(program, "reference")
    np.testing.assert_array_equal(run(program, [IMAGE]), before)


def test_an_infinite_scale_stays_out_of_the_weights():
    scale = "%zero = constant [0.0] : f32[]\n%y = div(%c, %zero)"
    check(on_image(conv("c", "x", "4,1,1,4"), scale), None, [IMAGE])


@pytest.mark.parametrize(("shape", "flag"), [("4,5", "false"), ("5,4", "true")])
def test_affines_around_a_matmul_fold(shape, flag):
    layer = f"%w = constant random : f32[{shape}]\n%m = matmul(%a, %w) {{transpose_b = {flag}}}"
    check(on_image(affine("a", "x"), layer, affine("y", "m", "5")), "matmul add", [IMAGE])


def test_a_chain_without_a_layer_shortens():
    check(on_image(affine("a", "x"), affine("y", "a", "")), "mul add", [IMAGE])


def test_arithmetic_before_a_rounding_keeps_its_bits():
    check(
        """
        %x = input : f32[?]
        %two = constant [2.0] : f32[]
        %divisor = constant [82.0] : f32[]
        %a = mul(%x, %two)
        %b = div(%a, %divisor)
        %y = floor(%b)
        output(%y)
        """,
        None,
        [np.arange(4000, dtype=np.float32)],
    )


def test_branches_that_one_window_covers_merge():
    text = on_image(
        conv("column", "x", "4,5,1,2", groups=2, pad=(2, 0, 2, 0)),
        conv("row", "x", "4,1,5,2", groups=2, pad=(0, 2, 0, 2), bias=False),
        conv("sparse", "x", "4,3,3,2", groups=2, pad=2, dilation=2),
        conv("square", "x", "4,5,5,2", groups=2, pad=2),
        affine("normalised", "x"),
        "%a = add(%column, %row)\n%b = add(%a, %normalised)\n%c = add(%b, %sparse)",
        "%d = add(%square, %c)",
        affine("y", "d"),
    )
    check(text, "conv", [IMAGE], [(1, 1, 2, 4)])


@pytest.mark.parametrize(
    ("first", "second", "image"),
    [
        (
            {"shape": "4,3,1,4", "pad": (1, 0, 1, 0)},
            {"shape": "4,1,3,4", "pad": (0, 1, 0, 1)},
            IMAGE,
        ),
        ({"shape": "4,3,3,4"}, {"shape": "4,1,1,4"}, (1, 3, 3, 4)),
        ({"shape": "4,3,3,4", "pad": 1}, {"shape": "1,1,1,4"}, IMAGE),
        ({"shape": "4,3,3,4", "pad": 2, "dilation": 2}, {"shape": "4,3,3,4", "pad": 1}, IMAGE),
    ],
    ids=["a cross", "sizes broadcast", "channels broadcast", "taps between taps"],
)
def test_other_branches_stay_apart(first, second, image):
    text = on_image(conv("a", "x", **first), conv("b", "x", **second), "%y = add(%a, %b)")
    check(text, None, [image])


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"shape": "8,1,1,4"}, {"shape": "3,1,1,8"}, "conv"),
        ({"shape": "8,3,3,4", "pad": 1, "stride": 2}, {"shape": "3,1,1,8"}, "conv"),
        ({"shape": "8,1,1,4", "bias": False}, {"shape": "3,3,3,8", "pad": 1}, "conv"),
        ({"shape": "8,1,1,4"}, {"shape": "3,3,3,8"}, "conv"),
        ({"shape": "8,1,1,4"}, {"shape": "3,3,3,8", "pad": 1}, None),
        ({"shape": "1,1,1,4"}, {"shape": "8,1,1,1"}, None),
    ],
    ids=["pointwise", "window first", "window last", "unpadded", "padded bias", "bottleneck"],
)
def test_successive_convs_merge_where_exact_and_cheaper(first, second, expected):
    check(on_image(conv("a", "x", **first), conv("y", "a", **second)), expected, [IMAGE])


def test_successive_matmuls_merge():
    text = on_image("""
        %w = constant random : f32[6,4]
        %v = constant random : f32[6,2]
        %b = constant random : f32[6]
        %c = constant random : f32[2]
        %first = matmul(%x, %w) {transpose_b = true}
        %hidden = add(%first, %b)
        %second = matmul(%hidden, %v)
        %y = add(%second, %c)
        """)
    check(text, "matmul add", [IMAGE])


def test_a_squeeze_reads_the_narrow_side_of_a_pointwise_conv():
    text = on_image(
        conv("wide", "x", "16,1,1,4"),
        '%mean = reduce(%wide) {kind = "mean", axes = [1, 2], keep_dims = true}',
        conv("squeezed", "mean", "4,1,1,16"),
        "%r = relu(%squeezed)",
        conv("gate", "r", "16,1,1,4"),
        "%y = mul(%wide, %gate)",
    )
    assert "tensor.reduce(%0)" in check(text, "conv reduce conv relu conv mul", [IMAGE])


def test_weights_that_only_the_session_holds_are_changed_in_place_to_the_same_effect(tmp_path):
    text = on_image(
        "%stored = constant random : f32[4,4,3,2]",
        "%w = transpose(%stored) {perm = [0, 2, 3, 1]}",
        f"%c = conv(%x, %w) {window(pad=(1, 0, 1, 1))}",
        conv("d", "x", "4,1,1,4"),
        "%sum = add(%c, %d)",
        affine("y", "sum"),
    )
    program = load(text)
    program.save(tmp_path / "model.oir")
    assert_same_results(program, tmp_path / "model.oir", [IMAGE], "reference", "on")


@pytest.mark.parametrize(
    ("view", "channels", "expected"),
    [
        ("squeeze(%c) {axes = [1]}", "6", "conv relu squeeze"),
        ("reshape(%c, %rows)", "6", "conv relu reshape"),
        ("reshape(%c, %pairs)", "2", "conv reshape mul add relu"),
    ],
)
def test_an_affine_folds_across_a_view_that_keeps_the_channels(view, channels, expected):
    text = on_image(
        conv("c", "x", "6,1,3,4"),
        "%rows = constant [-1, 6] : i64[2]\n%pairs = constant [-1, 2] : i64[2]",
        f"%v = {view}",
        affine("a", "v", channels),
        "%y = relu(%a)",
    )
    check(text, expected, [(2, 1, 7, 4)])
