"""What the general kernels' passes fuse, what they leave alone, and the errors that they raise."""

import numpy as np
import pytest

import oarlock


def program(body, **inputs):
    lines = [
        f'%{name} = builtin.input {{name = "{name}"}} : {type}' for name, type in inputs.items()
    ]
    return "\n".join([*lines, body, 'builtin.output(%y) {name = "y"}']).encode()


def operators_after(name, text):
    ops = oarlock.run_passes(text, [name]).operations
    return [op.name for op in ops if not op.name.startswith("builtin.")]


def test_a_chain_whose_values_stay_inside_becomes_one_operation():
    body = """%s = tensor.add(%a, %b)
        %t = tensor.tanh(%s)
        %u = tensor.mul(%s, %t)
        %y = tensor.clamp(%u) {min = -inf, max = 6.0}"""
    fused = oarlock.run_passes(program(body, a="f32[?,8]", b="f32[8]"), ["cpu-fuse-elementwise"])
    assert '"add %0 %1, tanh %2, mul %2 %3, clamp %4 -inf 6"' in str(fused)
    assert "tensor." not in str(fused)


@pytest.mark.parametrize(
    ("first", "a", "b"),
    [
        pytest.param("", "f32[1,8]", "f32[?,8]", id="broadcast"),
        pytest.param('builtin.output(%s) {name = "s"}', "f32[8]", "f32[8]", id="used elsewhere"),
        pytest.param("", "i64[8]", "i64[8]", id="integers"),
    ],
)
def test_a_producer_stays_outside_the_chain(first, a, b):
    text = program(f"%s = tensor.abs(%a)\n{first}\n%y = tensor.mul(%s, %b)", a=a, b=b)
    assert operators_after("cpu-fuse-elementwise", text) == ["tensor.abs", "tensor.mul"]


@pytest.mark.parametrize(
    ("addend", "axis", "expected"),
    [
        ("f32[?,8]", 1, ["cpu.add_layer_norm"]),
        ("f32[8]", 1, ["cpu.add_layer_norm"]),
        ("f32[?,1]", 1, ["tensor.add", "tensor.layer_norm"]),
        ("f32[?,?]", 1, ["tensor.add", "tensor.layer_norm"]),
        ("f32[?,8]", 0, ["tensor.add", "tensor.layer_norm"]),
    ],
)
def test_an_addition_of_whole_rows_moves_into_layer_norm(addend, axis, expected):
    body = f"%s = tensor.add(%a, %b)\n%y = tensor.layer_norm(%s) {{axis = {axis}, epsilon = 1e-5}}"
    assert operators_after("cpu-fuse-layer-norm", program(body, a="f32[?,8]", b=addend)) == expected


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("", "at least one step"),
        ("fold %0", "no step 'fold'"),
        ("add %0", "takes 2 values"),
        ("add %0 %1", "uses %1 before it exists"),
        ("neg %-1", "expected a number"),
        ("neg %0 %0", "too many arguments"),
        ("clamp %0 0", "expected a number"),
        ("not %0", "cannot take f32"),
        (", ".join(["neg %0"] * 17), "at most 16 steps"),
    ],
)
def test_bad_steps_are_named(steps, message):
    with pytest.raises(oarlock.Error, match=f"cpu.elementwise.*{message}"):
        oarlock.Session(program(f'%y = cpu.elementwise(%x) {{steps = "{steps}"}}', x="f32[4]"))


def floats(*dims):
    return np.ones(dims, np.float32)


@pytest.mark.parametrize(
    ("operation", "types", "bad", "good", "message"),
    [
        (
            "tensor.gather(%a, %b) {axis = 0}",
            ("f32[3,2]", "i64[1]"),
            [floats(3, 2), np.array([3])],
            [floats(3, 2), np.array([-3])],
            "tensor.gather.*index 3 is out of range",
        ),
        (
            'cpu.elementwise(%a, %b) {steps = "add %0 %1"}',
            ("f32[?]", "f32[?]"),
            [floats(3), floats(4)],
            [floats(3), floats(1)],
            r"cpu.elementwise.*cannot broadcast \[3\] with \[4\]",
        ),
        (
            "cpu.add_layer_norm(%a, %b) {epsilon = 1e-5}",
            ("f32[?]", "f32[?]"),
            [floats(3), floats(1)],
            [floats(3), floats(3)],
            "cpu.add_layer_norm.*one last dimension",
        ),
    ],
)
def test_bad_input_is_an_error_and_the_session_goes_on(operation, types, bad, good, message):
    session = oarlock.Session(program(f"%y = {operation}", a=types[0], b=types[1]), strict=True)
    with pytest.raises(oarlock.Error, match=message):
        session.run(bad)
    assert np.isfinite(session.run(good)["y"]).all()
