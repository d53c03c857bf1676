import numpy as np
import pytest
from pass_checks import TO_FIRST, TO_LAST, check, window

IMAGE = (2, 3, 5, 4)


def conv(result, operand, inputs=4, outputs=4):
    """A channels-first convolution, as a lowering writes it."""
    return f"""
        %{result}_in = transpose(%{operand}) {TO_LAST}
        %{result}_w = constant random : f32[{outputs},3,3,{inputs}]
        %{result}_out = conv(%{result}_in, %{result}_w) {window(pad=1)}
        %{result} = transpose(%{result}_out) {TO_FIRST}
        """


def between_images(body):
    """`body` turns %a and %b into %c, all channels-first. The program is channels-last."""
    return f"""
        %x = input : f32[?,?,?,4]
        %z = input : f32[?,?,?,4]
        %a = transpose(%x) {TO_FIRST}
        %b = transpose(%z) {TO_FIRST}
        {body}
        %y = transpose(%c) {TO_LAST}
        output(%y)
        """


BOUNDS = """
    %start = constant [3, 1] : i64[2]
    %end = constant [0, 3] : i64[2]
    %step = constant [-2, 1] : i64[2]
    """


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%s = constant random : f32[4,1,1]\n%c = prelu(%a, %s)", "prelu"),
        ("%s = constant random : f32[5]\n%c = min(%a, %s)", "min"),
        ("%e = exp(%a)\n%d = add(%e, %b)\n%c = mul(%d, %a)", "exp add mul"),
        ("%c = concat(%a, %b, %a) {axis = 1}", "concat"),
        (BOUNDS + "%c = slice(%a, %start, %end, %step) {axes = [1, 3]}", "slice"),
        ('%p = constant [0,1,2,0,1,0,0,3] : i64[8]\n%c = pad(%a, %p) {mode = "edge"}', "pad"),
        ("%r = constant [1, 2, 1, 3] : i64[4]\n%c = tile(%a, %r)", "tile"),
        ('%c = reduce(%a) {kind = "sum", axes = [1, 2], keep_dims = true}', "reduce"),
        ("%c = softmax(%a) {axis = 1}", "softmax"),
        ('%c = scan(%a) {kind = "sum", axis = 2}', "scan"),
        ("%k = constant [2] : i64[1]\n%c, %i = top_k(%a, %k) {axis = 1}", "top_k"),
        ("%i = constant [3, 0] : i64[2]\n%c = gather(%a, %i) {axis = 1}", "gather"),
        (
            "%deep = unsqueeze(%a) {axes = [2]}\n%p = constant [0,0,0,1,2,0,0,0,2,1] : i64[10]\n"
            '%q = pad(%deep, %p) {mode = "reflect"}\n%c = squeeze(%q) {axes = [2]}',
            "pad",
        ),
    ],
)
def test_transposes_cancel_across(body, expected):
    check(between_images(body), expected, [IMAGE, IMAGE])


def test_a_residual_network_with_squeeze_excite_stays_channels_last():
    check(
        between_images(f"""
            {conv("first", "a")}
            %mean = reduce(%first) {{kind = "mean", axes = [2, 3], keep_dims = true}}
            {conv("excited", "mean")}
            %gate = sigmoid(%excited)
            %gated = mul(%first, %gate)
            %sum = add(%gated, %a)
            {conv("second", "sum")}
            %c = add(%second, %a)
            """),
        "conv reduce conv sigmoid mul add conv add",
        [IMAGE, IMAGE],
    )


def test_a_channel_shuffle_keeps_only_its_own_transpose():
    def block(result, left, right):
        return f"""
            %{result}_all = concat(%{left}, %{right}) {{axis = 1}}
            %{result}_shape = shape(%{result}_all)
            %{result}_size = gather(%{result}_shape, %image_axes) {{axis = 0}}
            %{result}_five = concat(%grouped, %{result}_size) {{axis = 0}}
            %{result}_four = concat(%joined, %{result}_size) {{axis = 0}}
            %{result}_1 = reshape(%{result}_all, %{result}_five) {{zero_copies = true}}
            %{result}_2 = transpose(%{result}_1) {{perm = [0, 2, 1, 3, 4]}}
            %{result} = reshape(%{result}_2, %{result}_four) {{zero_copies = true}}
            """

    text = between_images(f"""
        %image_axes = constant [2, 3] : i64[2]
        %grouped = constant [0, 2, 4] : i64[3]
        %joined = constant [0, 8] : i64[2]
        %zero = constant [0] : i64[1]
        %one = constant [1] : i64[1]
        %four = constant [4] : i64[1]
        %eight = constant [8] : i64[1]
        {block("mixed", "a", "b")}
        %passed = slice(%mixed, %zero, %four, %one) {{axes = [1]}}
        %taken = slice(%mixed, %four, %eight, %one) {{axes = [1]}}
        {conv("branch", "taken")}
        {block("c", "passed", "branch")}
        """)
    shuffle = "concat reshape transpose reshape"
    check(text, f"{shuffle} slice slice conv {shuffle}", [IMAGE, IMAGE])


def test_an_image_becomes_a_sequence_and_an_image_again_for_free():
    check(
        between_images("""
            %flat_shape = constant [0, 0, -1] : i64[3]
            %flat = reshape(%a, %flat_shape) {zero_copies = true}
            %tokens = transpose(%flat) {perm = [0, 2, 1]}
            %w = constant random : f32[4,4]
            %mixed = matmul(%tokens, %w)
            %back = transpose(%mixed) {perm = [0, 2, 1]}
            %shape = shape(%a)
            %c = reshape(%back, %shape)
            """),
        "reshape matmul shape gather gather gather concat reshape",
        [IMAGE, IMAGE],
    )


def test_a_zero_in_a_computed_shape_still_copies_the_same_axis():
    text = """
        %x = input : f32[?,?,4]
        %size = input : i64[2]
        %t = transpose(%x) {perm = [0, 2, 1]}
        %front = constant [0, 4] : i64[2]
        %shape = concat(%front, %size) {axis = 0}
        %image = reshape(%t, %shape) {zero_copies = true}
        %y = transpose(%image) {perm = [0, 2, 3, 1]}
        output(%y)
        """
    sizes = [[2, 3], [0, 1], [-1, 2]]
    expected = "concat shape gather gather gather equal select gather concat reshape"
    check(text, expected, *([(2, 6, 4), np.array(size)] for size in sizes))


def test_a_reshape_that_may_mix_batch_and_channels_keeps_its_transposes():
    check(
        f"""
        %x = input : f32[?,?,?,4]
        %t = transpose(%x) {TO_FIRST}
        %shape = constant [1, 4, -1] : i64[3]
        %flat = reshape(%t, %shape)
        %y = transpose(%flat) {{perm = [0, 2, 1]}}
        output(%y)
        """,
        None,
        [IMAGE],
    )


def test_a_reduction_that_drops_the_channels_needs_no_transpose():
    check(
        f"""
        %x = input : f32[?,?,?,4]
        %t = transpose(%x) {TO_FIRST}
        %classes = arg_reduce(%t) {{kind = "max", axis = 1}}
        %pooled = reduce(%t) {{kind = "mean", axes = [2, 3]}}
        output(%classes)
        output(%pooled)
        """,
        "arg_reduce reduce",
        [IMAGE],
    )


def test_one_transpose_does_not_become_two():
    check(
        f"""
        %x = input : f32[?,?,?,4]
        %other = input : f32[?,4,?,?]
        %t = transpose(%x) {TO_FIRST}
        %y = add(%t, %other)
        output(%y)
        """,
        None,
        [IMAGE, (2, 4, 3, 5)],
    )


def test_moving_only_unit_axes_is_a_view():
    check(
        f"""
        %x = input : f32[?,?,?,1]
        %z = input : f32[?,1,1,4]
        %a = transpose(%x) {TO_FIRST}
        %b = transpose(%z) {TO_FIRST}
        output(%a)
        output(%b)
        """,
        "squeeze unsqueeze reshape",
        [(2, 3, 5, 1), (2, 1, 1, 4)],
    )


def test_matmul_takes_transposes_as_flags():
    text = check(
        """
        %x = input : f32[?,3,?]
        %w = constant random : f32[5,3]
        %a = transpose(%x) {perm = [0, 2, 1]}
        %b = transpose(%w) {perm = [1, 0]}
        %y = matmul(%a, %b)
        output(%y)
        """,
        "matmul",
        [(2, 3, 4)],
    )
    assert "transpose_a = true, transpose_b = true" in text


def test_a_map_of_one_channel_with_two_uses_does_not_hold_back_a_concat():
    check(
        f"""
        %x = input : f32[?,?,?,4]
        %a = transpose(%x) {TO_FIRST}
        {conv("coarse", "a", outputs=1)}
        %map = sigmoid(%coarse)
        %both = concat(%map, %a) {{axis = 1}}
        {conv("fine", "both", inputs=5, outputs=1)}
        %refined = sigmoid(%fine)
        %y = add(%map, %refined)
        output(%y)
        """,
        "conv sigmoid concat conv sigmoid add squeeze unsqueeze",
        [IMAGE],
    )
