import re

import pytest
from pass_checks import check


def formula(steps):
    """A program from `a = add(x, 3); y = ...`, in which numbers stand for constants."""
    lines = ["%x = input : f32[?,8]"]
    for step in steps.split("; "):
        result, op, operands, attrs = re.fullmatch(r"(\w+) = (\w+)\((.*)\)(.*)", step).groups()
        names = []
        for operand in operands.split(", "):
            if not operand.isidentifier():
                lines.append(f"%c{len(lines)} = constant [{operand}] : f32[]")
                operand = f"c{len(lines) - 1}"
            names.append("%" + operand)
        lines.append(f"%{result} = {op}({', '.join(names)}){attrs}")
    return "\n".join([*lines, "output(%y)"])


RELU6 = "a = add(x, 3); r = clamp(a) {min = 0, max = 6}"
GELU_END = "t = tanh(u); p = add(1, t); h = mul(x, 0.5); y = mul(h, p)"
MEAN = '{kind = "mean", axes = [1], keep_dims = true}'
VARIANCE = f"m = reduce(x) {MEAN}; d = sub(x, m); s = pow(d, 2); v = reduce(s) {MEAN}"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (f"{RELU6}; m = mul(x, r); y = div(m, 6)", "hard_swish"),
        (f"{RELU6}; g = mul(r, 0.16666667); y = mul(g, x)", "hard_swish"),
        (f"{RELU6}; y = mul(r, x)", "hard_swish mul"),
        ("g = hard_sigmoid(x) {slope = 0.1666667, offset = 0.5}; y = mul(x, g)", "hard_swish"),
        ("g = hard_sigmoid(x) {slope = 0.2, offset = 0.5}; y = mul(x, g)", None),
        (f"{RELU6}; y = div(r, 6)", "hard_sigmoid"),
        (f"{RELU6}; y = div(r, 5)", None),
        ("a = mul(x, 0.2); b = add(a, 0.5); c = max(b, 0); y = min(c, 1)", "hard_sigmoid"),
        ("g = sigmoid(x); y = mul(g, x)", "silu"),
        ("n = neg(x); e = exp(n); d = add(e, 1); y = div(x, d)", "silu"),
        ("a = mul(x, 1.702); g = sigmoid(a); y = mul(x, g)", None),
        (
            "a = div(x, 1.4142135); e = erf(a); p = add(e, 1); m = mul(x, p); y = mul(m, 0.5)",
            "gelu",
        ),
        ("a = div(x, 1.5); e = erf(a); p = add(e, 1); m = mul(x, p); y = mul(m, 0.5)", None),
        (
            f"c = pow(x, 3); k = mul(c, 0.044715); s = add(x, k); "
            f"u = mul(s, 0.7978846); {GELU_END}",
            "gelu",
        ),
        (
            "q = mul(x, x); k = mul(q, 0.044715); s = add(k, 1); l = mul(x, 0.7978846); "
            f"u = mul(l, s); {GELU_END}",
            "gelu",
        ),
        (f"{VARIANCE}; e = add(v, 1e-5); r = sqrt(e); y = div(d, r)", "layer_norm"),
        (
            f"{VARIANCE}; e = add(v, 0.1); r = sqrt(e); i = div(1, r); n = mul(i, d); "
            "g = mul(n, 3); y = add(g, 2)",
            "layer_norm",
        ),
        (
            f"{VARIANCE}; r = sqrt(v); e = add(r, 0.1); y = div(d, e)",
            "reduce sub mul reduce sqrt add div",
        ),
    ],
)
def test_spelled_out_functions(steps, expected):
    check(formula(steps), expected, [(16, 8)])


def attention(scores, softmax="{axis = 3}", extra=""):
    return f"""
        %q = input : f32[?,2,?,4]
        %k = input : f32[?,2,?,4]
        %v = input : f32[?,2,?,3]
        %mask = input : f32[?,1,1,?]
        %two = constant [2.0] : f32[]
        {scores}
        %weights = softmax(%scores) {softmax}
        %y = matmul(%weights, %v)
        output(%y)
        {extra}
        """


INPUTS = [(2, 2, 5, 4), (2, 2, 6, 4), (2, 2, 6, 3), (2, 1, 1, 6)]
PLAIN = "%scores = matmul(%q, %k) {transpose_b = true}"


@pytest.mark.parametrize(
    "scores",
    [
        PLAIN,
        "%small = div(%q, %two)\n%t = transpose(%k) {perm = [0, 1, 3, 2]}\n"
        "%scores = matmul(%small, %t)",
        "%m = matmul(%q, %k) {transpose_b = true}\n%s = mul(%two, %m)\n%scores = add(%mask, %s)",
    ],
    ids=["plain", "scaled queries", "scaled and masked scores"],
)
def test_attention_is_found(scores):
    check(attention(scores), "attention", INPUTS)


@pytest.mark.parametrize(
    "changes",
    [
        {"softmax": "{axis = 2}"},
        {"softmax": "{axis = 3, log = true}"},
        {"extra": "output(%weights)"},
    ],
)
def test_what_is_not_quite_attention_stays(changes):
    check(attention(PLAIN, **changes), None, INPUTS)


@pytest.mark.parametrize(("channels", "expected"), [(8, "layer_norm"), (2**40, "layer_norm mul")])
def test_a_norm_gets_no_weights_of_absurd_size(channels, expected):
    program = f"""
        %x = input : f32[?,{channels}]
        %n = layer_norm(%x) {{axis = 1, epsilon = 0.1}}
        %k = constant [3.0] : f32[]
        %y = mul(%n, %k)
        output(%y)
    """
    check(program, expected, passes=["fold-affines"])
