import numpy as np
import pytest
from pass_checks import TO_FIRST, check, load, run, window

import oarlock


def test_constants_fold():
    text = check(
        """
        %x = input : f32[?]
        %a = constant [4.0, 9.0] : f32[2]
        %root = sqrt(%a)
        %sum = add(%root, %a)
        %y = mul(%sum, %x)
        output(%y)
        """,
        "mul",
        [(2,)],
    )
    assert "[6.0, 12.0]" in text


def test_a_large_broadcast_stays_an_operation():
    check(
        """
        %one = constant [1.0] : f32[]
        %small = constant [4, 4] : i64[2]
        %large = constant [100, 100] : i64[2]
        %a = broadcast(%one, %small)
        %b = broadcast(%one, %large)
        output(%a)
        output(%b)
        """,
        "broadcast",
        [],
    )


@pytest.mark.parametrize(("size", "is_folded"), [(16, True), (1024, False)])
def test_a_long_product_of_constants_is_left_to_the_run(size, is_folded):
    program = load(f"%a = constant [1.0] : f32[{size}, {size}]\n%y = matmul(%a, %a)\noutput(%y)")
    assert ("matmul" not in str(oarlock.optimize(program, "reference"))) == is_folded


@pytest.mark.slow
def test_a_constant_that_keeps_doubling_is_folded_only_up_to_the_limit():
    steps = [f"%c{n + 1} = concat(%c{n}, %c{n}) {{axis = 0}}" for n in range(24, 40)]
    program = load("\n".join([f"%c24 = constant [1] : f32[{2**24}]", *steps, "output(%c40)"]))
    text = str(oarlock.optimize(program, "reference"))
    assert f"elided : f32[{2**26}]" in text and text.count("concat") == 14


def test_a_shape_is_not_read_past_the_list_that_it_is_cut_from():
    program = load("""
        %x = input : f32[?]
        %end = input : i64[1]
        %one = constant [1] : i64[1]
        %three = constant [3] : i64[1]
        %whole = shape(%x)
        %part = slice(%whole, %one, %end, %one) {axes = [0]}
        %sizes = reshape(%part, %three)
        %y = reshape(%x, %sizes)
        output(%y)
        """)
    with pytest.raises(oarlock.Error, match="cannot reshape i64.0. to .3."):
        run(program, [(4,), np.array([9])], passes="on")


def test_a_constant_operation_that_fails_does_so_only_when_it_runs():
    program = load("""
        %take = input : bool[]
        %one = constant [1] : i64[]
        %zero = constant [0] : i64[]
        %y = if(%take) region() {
          %q = div(%one, %zero)
          yield(%q)
        } region() {
          yield(%one)
        }
        output(%y)
        """)
    optimised = oarlock.optimize(program, "reference")
    assert run(optimised, [np.array(False)]) == [1]
    with pytest.raises(oarlock.Error, match="zero"):
        run(optimised, [np.array(True)])


def test_a_partly_known_shape_makes_a_reshape_constant():
    check(
        """
        %x = input : f32[?,6,?,?]
        %shape = shape(%x)
        %first = constant [0, 1] : i64[2]
        %kept = gather(%shape, %first) {axis = 0}
        %rest = constant [-1] : i64[1]
        %target = concat(%kept, %rest) {axis = 0}
        %y = reshape(%x, %target)
        output(%y)
        """,
        "reshape",
        [(2, 6, 3, 4)],
    )


def test_dimensions_of_another_tensor_stay_in_a_reshape():
    check(
        """
        %x = input : f32[?,?]
        %other = input : f32[?,?]
        %shape = shape(%other)
        %y = reshape(%x, %shape)
        output(%y)
        """,
        None,
        [(2, 6), (3, 4)],
    )


def test_identities_go():
    check(
        """
        %x = input : f32[?,4]
        %one = constant [1.0] : f32[1]
        %zero = constant [0.0] : f32[]
        %a = mul(%one, %x)
        %b = sub(%a, %zero)
        %wide = cast(%b) {to = f64[]}
        %c = cast(%wide) {to = f32[]}
        %same = constant [0, -1] : i64[2]
        %d = reshape(%c, %same) {zero_copies = true}
        %e = unsqueeze(%d) {axes = [1]}
        %f = squeeze(%e) {axes = [1]}
        %pads = constant [0] : i64[4]
        %g = pad(%f, %pads)
        %start = constant [0] : i64[1]
        %end = constant [4] : i64[1]
        %step = constant [1] : i64[1]
        %h = slice(%g, %start, %end, %step) {axes = [1]}
        %i = concat(%h) {axis = 0}
        %shape = shape(%x)
        %j = broadcast(%i, %shape)
        %y = exp(%j)
        output(%y)
        """,
        "exp",
        [(3, 4)],
    )


@pytest.mark.parametrize(
    "body",
    [
        "%one = constant [1.0] : f32[1,1,1]\n%y = mul(%x, %one)",
        "%narrow = cast(%x) {to = f16[]}\n%y = cast(%narrow) {to = f32[]}",
        "%whole = cast(%x) {to = i64[]}\n%y = cast(%whole) {to = f32[]}",
        "%zero = constant [0] : i64[1]\n%one = constant [1] : i64[1]\n%two = constant [2] : i64[1]"
        "\n%y = slice(%x, %zero, %two, %one) {axes = [0]}",
    ],
    ids=["raises rank", "loses digits", "loses fractions", "may cut an unknown axis"],
)
def test_what_only_looks_like_an_identity_stays(body):
    check(f"%x = input : f32[?,4]\n{body}\noutput(%y)", None, [(3, 4)])


def test_a_squeeze_still_checks_its_axis():
    text = """
        %x = input : f32[?,?]
        %a = squeeze(%x) {axes = [0]}
        %y = unsqueeze(%a) {axes = [0]}
        output(%y)
        """
    check(text, None, [(1, 3)])


def test_reshapes_in_a_row_become_one():
    check(
        """
        %x = input : f32[?,2,6]
        %first = constant [0, 3, 4] : i64[3]
        %second = constant [0, -1] : i64[2]
        %a = reshape(%x, %first) {zero_copies = true}
        %y = reshape(%a, %second) {zero_copies = true}
        output(%y)
        """,
        "reshape",
        [(5, 2, 6)],
        [(0, 2, 6)],
    )


def test_the_shape_of_a_transpose_needs_no_transpose():
    check(
        f"""
        %x = input : f32[?,?,?,3]
        %t = transpose(%x) {TO_FIRST}
        %y = shape(%t)
        output(%y)
        """,
        "shape gather",
        [(2, 4, 5, 3)],
    )


def test_bounds_merge_into_one_clamp():
    text = check(
        """
        %x = input : f32[?]
        %low = constant [0.0] : f32[]
        %high = constant [0.5] : f32[]
        %a = max(%low, %x)
        %y = min(%a, %high)
        output(%y)
        """,
        "clamp",
        [np.array([-1, 0.25, 2, np.nan], np.float32)],
    )
    assert "max = 0.5, min = 0.0" in text


def test_a_filled_tensor_of_the_same_shape_becomes_a_scalar():
    template = """
        %x = input : f32[?,?]
        %other = input : f32[?,?]
        %two = constant [2.0] : f32[]
        %shape = shape(%{})
        %twos = broadcast(%two, %shape)
        %e = exp(%x)
        %y = mul(%e, %twos)
        output(%y)
        """
    check(template.format("x"), "exp mul", [(2, 3), (2, 3)])
    check(template.format("other"), None, [(1, 3), (2, 3)])


def test_a_residual_around_a_gate_is_factored_out():
    text = check(
        """
        %x = input : f32[?,?,?,4]
        %gate = input : f32[?,1,1,4]
        %gated = mul(%x, %gate)
        %y = add(%x, %gated)
        output(%y)
        """,
        "add mul",
        [(2, 3, 3, 4), (2, 1, 1, 4)],
    )
    assert "tensor.add(%1, " in text


@pytest.mark.parametrize(
    ("pads", "options", "expected"),
    [
        ("0, 1, 2, 0, 0, 0, 1, 0", ")", "conv"),
        ("0, 1, 2, 0, 0, 0, 1, 0", ", %half)", None),
        ("0, 1, 2, 0, 0, 0, 1, 0", ') {mode = "edge"}', None),
        ("0, -1, 2, 0, 0, 0, 1, 0", ")", None),
        ("1, 1, 2, 0, 0, 0, 1, 0", ")", None),
    ],
)
def test_only_zeros_around_the_image_join_a_conv(pads, options, expected):
    check(
        f"""
        %x = input : f32[?,?,?,2]
        %half = constant [0.5] : f32[]
        %pads = constant [{pads}] : i64[8]
        %padded = pad(%x, %pads{options}
        %w = constant random : f32[3,3,3,2]
        %y = conv(%padded, %w) {window(pad=1, stride=2)}
        output(%y)
        """,
        expected,
        [(1, 5, 6, 2)],
    )


def test_pooling_the_whole_image_is_a_reduction():
    check(
        f"""
        %x = input : f32[?,3,3,2]
        %size = constant [1, 1] : i64[2]
        %a = adaptive_pool(%x, %size) {{kind = "mean"}}
        %b = pool(%x) {window(kind='"max"', kernel=[3, 3])}
        output(%a)
        output(%b)
        """,
        "reduce reduce",
        [(2, 3, 3, 2)],
    )


def test_equal_operations_merge_and_dead_ones_go():
    check(
        """
        %x = input : f32[?,3]
        %z = input : f32[?,3]
        %a = add(%x, %z)
        %b = add(%z, %x)
        %c = sub(%x, %z)
        %d = sub(%z, %x)
        %dead = exp(%d)
        %e = softmax(%a) {axis = 0}
        %f = softmax(%b) {axis = 0}
        %g = softmax(%b) {axis = 1}
        %y = concat(%c, %d, %e, %f, %g) {axis = 0}
        output(%y)
        """,
        "add sub sub softmax softmax concat",
        [(2, 3), (2, 3)],
    )
