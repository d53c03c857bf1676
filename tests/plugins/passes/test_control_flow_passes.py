import numpy as np
import pytest
from pass_checks import check, load, run

import oarlock

YES, NO = np.array(True), np.array(False)


def loop(before, body, carried="%next", condition="%go"):
    """Three turns on %state, which starts as %x."""
    return f"""
        %x = input : f32[?,4]
        %other = input : f32[?,4]
        %go = input : bool[]
        %yes = constant [true] : bool[]
        %zero = constant [0] : i64[]
        %one = constant [1] : i64[]
        %three = constant [3] : i64[]
        {before}
        %count, %y = while({condition}, %zero, %x) region(%i: i64[], %state: f32[?,4]) {{
          {body}
          %j = add(%i, %one)
          %again = less(%j, %three)
          yield(%again, %j, {carried})
        }}
        output(%y)
        """


def test_a_constant_condition_picks_its_branch():
    check(
        """
        %x = input : f32[?,4]
        %shape = shape(%x)
        %last = constant [1] : i64[]
        %width = gather(%shape, %last) {axis = 0}
        %narrow = less(%width, %last)
        %y = if(%narrow) region() {
          %a = sin(%x)
          yield(%a)
        } region() {
          %b = cos(%x)
          yield(%b)
        }
        output(%y)
        """,
        "cos",
        [(2, 4)],
    )


def test_branches_share_earlier_work_but_not_each_others():
    check(
        """
        %x = input : f32[?]
        %take = input : bool[]
        %e = exp(%x)
        %y, %unused = if(%take) region() {
          %again = exp(%x)
          %s = sin(%x)
          %a = add(%again, %s)
          %t = tan(%x)
          yield(%a, %t)
        } region() {
          %s = sin(%x)
          yield(%s, %x)
        }
        %after = sin(%x)
        output(%e)
        output(%y)
        output(%after)
        """,
        "exp if >sin >add >sin sin",
        [(3,), YES],
        [(3,), NO],
    )


def test_invariant_work_leaves_a_loop():
    body = """
        %w = constant random : f32[4,4]
        %product = matmul(%other, %w)
        %t = tanh(%product)
        %next = add(%state, %t)
        """
    inputs = [(2, 4), (2, 4)]
    check(loop("", body), "matmul tanh while >add >add >less", [*inputs, YES], [*inputs, NO])


def test_work_that_can_fail_leaves_only_a_loop_that_is_sure_to_turn():
    body = "%sum = add(%x, %other)\n%next = mul(%state, %sum)"
    check(loop("", body), None, [(2, 4), (2, 4), YES], [(2, 4), (3, 4), NO])
    check(loop("", body, condition="%yes"), "add while >mul >add >less", [(2, 4), (2, 4), NO])


def test_a_value_that_a_loop_only_passes_on_is_not_carried():
    check(loop("", "", carried="%state"), "", [(2, 4), (2, 4), YES])


def test_a_loop_that_never_turns_goes():
    text = loop("%no = constant [false] : bool[]", "%next = exp(%state)", condition="%no")
    check(text, "", [(2, 4), (2, 4), YES])


def test_a_choice_between_small_values_needs_no_regions():
    template = """
        %take = input : bool[]
        %x = input : f32[{}]
        %y = if(%take) region() {{
          %fixed = constant [1.0, 2.0] : f32[2]
          yield(%fixed)
        }} region() {{
          yield(%x)
        }}
        output(%y)
        """
    check(template.format("2"), "select", [YES, (2,)], [NO, (2,)])
    check(template.format("?"), "if", [YES, (1,)], [NO, (1,)])


def test_a_loop_that_slices_by_its_counter_sees_each_turns_row():
    body = """
        %start = unsqueeze(%i) {axes = [0]}
        %step = constant [1] : i64[1]
        %end = add(%start, %step)
        %before = neg(%state)
        %row = slice(%other, %start, %end, %step) {axes = [0]}
        %next = add(%before, %row)
        """
    rows = np.arange(12, dtype=np.float32).reshape(3, 4) ** 2
    (got,) = run(load(loop("", body)), [np.zeros((1, 4), np.float32), rows, YES], "cpu", "on")
    np.testing.assert_array_equal(got[0], rows[0] - rows[1] + rows[2])


@pytest.mark.parametrize("device", ["reference", "cpu"])
@pytest.mark.parametrize(
    "misfit", ["add(%z, %pair)", "matmul(%z, %pair)", "concat(%z, %pair) {axis = 0}"]
)
def test_sizes_that_clash_in_a_branch_fail_only_the_runs_that_take_it(device, misfit):
    """Only deciding the first `if` shows that %z has three columns."""
    program = load(f"""
        %x = input : f32[?,?]
        %go = input : bool[]
        %yes = constant [true] : bool[]
        %triple = constant random : f32[2,3]
        %pair = constant random : f32[2,2]
        %z = if(%yes) region {{
          yield(%triple)
        }} region {{
          yield(%x)
        }}
        %y = if(%go) region {{
          %bad = {misfit}
          %after = relu(%bad)
          yield(%after)
        }} region {{
          yield(%x)
        }}
        output(%y)
        """)
    x = np.ones((2, 2), np.float32)
    np.testing.assert_array_equal(run(program, [x, NO], device, "on")[0], x)
    with pytest.raises(oarlock.Error, match=f"tensor.{misfit.partition('(')[0]}"):
        run(program, [x, YES], device, "on")


@pytest.mark.parametrize("device", ["reference", "cpu"])
def test_a_clash_that_only_a_rewrite_shows_fails_only_the_runs_that_take_its_branch(device):
    """Joining the two reshapes makes six elements meet the shape [4]."""
    program = load("""
        %x = input : f32[6]
        %sizes = input : i64[2]
        %go = input : bool[]
        %four = constant [4] : i64[1]
        %y = if(%go) region {
          %matrix = reshape(%x, %sizes)
          %bad = reshape(%matrix, %four)
          yield(%bad)
        } region {
          yield(%x)
        }
        output(%y)
        """)
    inputs = [np.ones(6, np.float32), np.array([2, 3])]
    np.testing.assert_array_equal(run(program, [*inputs, NO], device, "on")[0], inputs[0])
    with pytest.raises(oarlock.Error, match="cannot reshape f32.6. to .4."):
        run(program, [*inputs, YES], device, "on")
