"""What the node tests leave out: constant operands, open dimensions and earlier opsets.

Each model runs at two sizes beside ONNX Runtime.
"""

import itertools
import re

import numpy as np
import onnx
import pytest

import oarlock
from onnx_oracle import assert_same_outputs, parse, runtime_outputs, runtime_session

SIZES = [{"N": 2, "H": 7, "W": 10}, {"N": 1, "H": 12, "W": 5}]
IMAGE = "float[N,4,H,W] x"


def build(body, inputs=IMAGE, opset=20, constants=""):
    """Every value whose name starts with y is an output. A constant without elements is random."""
    outputs = ", ".join(dict.fromkeys(re.findall(r"\by\d*\b", body)))
    rng = np.random.default_rng(0)

    def with_elements(match):
        count = int(np.prod([int(size) for size in match[1].split(",")]))
        elements = ", ".join(f"{x:.4f}" for x in rng.uniform(-0.6, 0.6, count))
        return f"{match[0]} = {{{elements}}}"

    constants = re.sub(r"float\[([\d,]+)\] \w+\b(?! =)", with_elements, constants)
    return parse(f"g ({inputs}) => ({outputs}) <{constants}> {{ {body} }}", opset)


def random_inputs(model, sizes):
    rng = np.random.default_rng(1)
    return {
        port.name: rng.normal(
            size=[sizes.get(d.dim_param, d.dim_value) for d in port.type.tensor_type.shape.dim]
        ).astype(np.float32)
        for port in model.graph.input
    }


def check(*parts, **named_parts):
    model = build(*parts, **named_parts)
    session = oarlock.Session(model.SerializeToString(), threads=1)
    judge = runtime_session(model.SerializeToString())
    for sizes in SIZES:
        inputs = random_inputs(model, sizes)
        assert_same_outputs(session.run(inputs), runtime_outputs(judge, inputs))
    return session


@pytest.mark.parametrize(
    ("opset", "body", "constants"),
    [
        (7, "y = Upsample <scales = [1.0, 1.0, 2.0, 3.0]> (x)", ""),
        (9, 'y = Upsample <mode = "linear"> (x, s)', "float[4] s = {1, 1, 2, 1.5}"),
        (10, "y = Resize (x, s)", "float[4] s = {1, 1, 0.6, 2}"),
        (7, "y = Clip <min = -0.5> (x)", ""),
        (7, "y = Slice <starts = [1, -4], ends = [100, -1], axes = [2, 3]> (x)", ""),
        (7, "y = Pad <pads = [0, 0, 1, -2, 0, 1, 2, 0], value = 3.0> (x)", ""),
        (7, "y1, y2 = Split <axis = 1, split = [1, 3]> (x)", ""),
        (7, "y1, y2 = TopK <k = 3> (x)", ""),
        (7, "u = Unsqueeze <axes = [0, 3]> (x) y = Squeeze <axes = [3]> (u)", ""),
        (11, "y1 = Softmax (x) y2 = LogSoftmax <axis = 2> (x) y3 = Hardmax (x)", ""),
        (11, "y = ReduceLogSumExp <axes = [-1, 1], keepdims = 0> (x)", ""),
        (7, "v = Abs (w) y = BatchNormalization (x, w, b, b, v)", "float[4] w, float[4] b"),
        (18, "y = GroupNormalization <num_groups = 2> (x, w, b)", "float[2] w, float[2] b"),
        (20, "y = InstanceNormalization (x, w, b)", "float[4] w, float[4] b"),
        (20, "y = LayerNormalization (x, w)", "float[1] w"),
        (20, "y = LRN <size = 3, alpha = 0.5> (x)", ""),
        (20, 'y = Pad <mode = "reflect"> (x, p)', "int64[8] p = {0, 0, 2, 1, 0, 0, 1, 3}"),
        (20, "y1, y2, y3 = Split <axis = 2, num_outputs = 3> (x)", ""),
        (20, "y = CumSum <reverse = 1> (x, a)", "int64 a = {-2}"),
        (20, "y = Flatten <axis = -1> (x)", ""),
        (20, 'y = Einsum <equation = "nchw,ndhw,de->nec"> (x, x, w)', "float[4,3] w"),
        (20, 'y = Einsum <equation = "...ij,...kj"> (x, x)', ""),
        (20, 'y = Conv <auto_pad = "SAME_UPPER", strides = [2, 3]> (x, w)', "float[5,4,3,2] w"),
        (20, 'y = Conv <auto_pad = "SAME_LOWER", group = 2> (x, w)', "float[6,2,2,4] w"),
        (
            20,
            "y = ConvTranspose <group = 2, strides = [2, 3], pads = [1, 0, 0, 2]> (x, w, b)",
            "float[4,3,3,4] w, float[6] b",
        ),
        (
            20,
            'y = ConvTranspose <auto_pad = "SAME_LOWER", strides = [2, 2]> (x, w)',
            "float[4,3,3,4] w",
        ),
        (
            20,
            "y1, y2 = MaxPool <kernel_shape = [2, 3], strides = [2, 2], pads = [1, 1, 1, 0],"
            " dilations = [2, 1], ceil_mode = 1> (x)",
            "",
        ),
        (
            20,
            "y = AveragePool <kernel_shape = [3, 2], strides = [3, 2], pads = [1, 1, 1, 1],"
            " ceil_mode = 1, count_include_pad = 1> (x)",
            "",
        ),
        (20, "y = LpPool <kernel_shape = [3, 2], strides = [2, 2], ceil_mode = 1> (x)", ""),
        (
            20,
            "s = SequenceConstruct (x, x) t = SequenceInsert (s, x) y1 = SequenceLength (t)"
            " y2 = ConcatFromSequence <axis = -1, new_axis = 1> (t) y3 = SequenceAt (t, i)",
            "int64 i = {-1}",
        ),
    ],
)
def test_on_an_image(opset, body, constants):
    check(body, opset=opset, constants=constants)


COORDINATES = ["asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"]
KINDS = [
    'mode = "linear"',
    'mode = "cubic"',
    'nearest_mode = "floor"',
    'nearest_mode = "round_prefer_floor"',
]


@pytest.mark.parametrize(("kind", "coordinates"), list(itertools.product(KINDS, COORDINATES)))
def test_resize(kind, coordinates):
    resize = f'Resize <{kind}, coordinate_transformation_mode = "{coordinates}">'
    # A single row lies exactly on a pixel, where ONNX Runtime's float32 may round the other way.
    rows = 2 if "nearest" in kind else 1
    check(
        f"""y1 = {resize} (x, , twice)
            y2 = {resize} (x, , uneven)
            lead = Shape <end = 2> (x)
            sizes = Concat <axis = 0> (lead, image)
            y3 = {resize} (x, , , sizes)
            row_sizes = Concat <axis = 0> (lead, row)
            y4 = {resize} (x, , , row_sizes)""",
        constants="float[4] twice = {1, 1, 2, 4}, float[4] uneven = {1, 1, 0.5, 1.25},"
        f"int64[2] image = {{17, 4}}, int64[2] row = {{{rows}, 8}}",
    )


@pytest.mark.parametrize(
    ("op", "gates", "attributes"),
    [
        ("LSTM", 4, ""),
        ("LSTM", 4, ", clip = 0.4, input_forget = 1"),
        ("GRU", 3, ", linear_before_reset = 1"),
        ("GRU", 3, ""),
        ("RNN", 1, ""),
        ("RNN", 1, ', activations = ["Relu", "Sigmoid"]'),
    ],
)
def test_recurrent_layers_in_both_directions_with_lengths(op, gates, attributes):
    rows = 3 * gates
    outputs = "y1, y2, y3" if op == "LSTM" else "y1, y2"
    check(
        f'{outputs} = {op} <hidden_size = 3, direction = "bidirectional"{attributes}>'
        " (x, w, r, b, lengths, h)",
        "float[H,2,5] x",
        constants=f"float[2,{rows},5] w, float[2,{rows},3] r, float[2,{2 * rows}] b,"
        "int32[2] lengths = {7, 4}, float[2,2,3] h",
    )


def test_a_loop_with_a_branch_grows_its_state_and_stops_early():
    check(
        """y1, y2 = Loop (most, true, x) <body = body (int64 i, bool go, s) => (more, next, total) {
             total = ReduceSum <keepdims = 0> (s)
             is_first = Less (i, one)
             next = If (is_first) <
               then_branch = t () => (a) { a = Concat <axis = 0> (s, x) },
               else_branch = e () => (b) { b = Tanh (s) }>
             more = Less (i, three)
           }>""",
        "float[H] x",
        constants="int64 most = {9}, bool true = {1}, int64 one = {1}, int64 three = {3}",
    )


def test_scan_follows_axes_and_directions():
    check(
        """y1, y2 = Scan <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
             scan_output_axes = [-1], scan_output_directions = [1],
             body = body (float[3] s, float[3] e) => (float[3] next, float[3] out) {
               next = Add (s, e)
               out = Mul (next, e)
             }> (first, x)""",
        "float[3,W] x",
        constants="float[3] first",
    )


def test_spelled_out_layer_norm_gelu_and_attention_are_fused():
    session = check(
        """mean = ReduceMean <axes = [-1]> (x)
           centred = Sub (x, mean)
           squares = Pow (centred, two)
           variance = ReduceMean <axes = [-1]> (squares)
           padded = Add (variance, epsilon)
           deviation = Sqrt (padded)
           unit = Div (centred, deviation)
           scaled = Mul (unit, w)
           q = Add (scaled, b)
           k = Transpose <perm = [0, 1, 3, 2]> (q)
           products = MatMul (q, k)
           scores = Div (products, root)
           weights = Softmax <axis = -1> (scores)
           mixed = MatMul (weights, q)
           z = Div (mixed, root)
           e = Erf (z)
           gate = Add (e, one)
           gated = Mul (mixed, gate)
           y = Mul (gated, half)""",
        "float[N,2,H,8] x",
        opset=13,
        constants="float two = {2}, float epsilon = {1e-5}, float[8] w, float[8] b,"
        "float root = {1.4142135}, float one = {1}, float half = {0.5}",
    )
    text = session.text()
    assert all(fused in text for fused in ("layer_norm", "attention", "gelu")), text
    assert len(session.placement) == 3, text


@pytest.mark.parametrize(
    ("opset", "body", "message"),
    [
        (6, "y = Relu (x)", "opset 6 is not supported"),
        (99, "y = Relu (x)", "opset 99 is not supported"),
        (20, "y = Relu <slope = 1> (x)", "onnx.Relu.*no attribute 'slope'"),
        (20, "y = Concat <axis = 4> (x, x)", "onnx.Concat.*axis 4 is out of range"),
        (20, "y = Squeeze (x)", "onnx.Squeeze.*must be known before a run"),
        (20, "y = MaxPool <kernel_shape = [2, 2], strides = [0, 1]> (x)", "'strides' must have"),
        (
            20,
            'y = MaxPool <kernel_shape = [3, 3], strides = [2, 2], auto_pad = "SAME_LOWER"> (x)',
            "needs a fixed image size",
        ),
        (11, "y1, y2 = Split <axis = 1, split = [1, 1]> (x)", "do not add up to 4"),
        (20, 'y = Einsum <equation = "abcd->aa"> (x)', "has a label twice"),
        (20, "y = Cast <to = 17> (x)", "element type 17 is not supported"),
        (20, "a = Det (x) y = local.Fancy (a)", "operators local.Fancy, onnx.Det"),
        (20, "y = Add (x, nothing)", "the value 'nothing' is used"),
        (20, "y1, y2 = Softmax (x)", "onnx.Softmax has no output 1"),
        (11, "y1, y2 = Split <axis = 1, split = [5, -1]> (x)", "cannot have the length -1"),
        (13, "n = Constant <value_floats = [nan]> () y = Split (x, n)", "must be integers"),
        (13, "y = Split <outputs = 60000> (x)", "no attribute 'outputs'"),
        (20, "y = Relu <opset = 7> (x)", "no attribute 'opset'"),
        (20, "y = Add <b = float[1] {1}> (x)", "onnx.Add has no attribute 'b'"),
        (
            20,
            "c = IsNaN (x) y = If <then_branch = a () => (x) {}, zzz = b () => (x) {}> (c)",
            "onnx.If has no attribute 'zzz'",
        ),
    ],
)
def test_what_cannot_run_is_refused_with_its_cause(opset, body, message):
    with pytest.raises(oarlock.Error, match=message):
        oarlock.Session(build(body, opset=opset).SerializeToString())


def test_scan_takes_more_inputs_than_a_tensor_has_axes():
    rows = ", ".join(f"r{index}" for index in range(30))
    body = f"b ({rows}) => (sum) {{ sum = Sum ({rows}) }}"
    model = build(f"y = Scan <num_scan_inputs = 30, body = {body}> ({', '.join('x' * 30)})")
    x = np.arange(24, dtype=np.float32).reshape(2, 4, 1, 3)
    np.testing.assert_array_equal(oarlock.Session(model.SerializeToString()).run([x])["y"], 30 * x)


def test_the_backend_runs_a_node():
    from oarlock import onnx_backend

    node = onnx.helper.make_node("Sub", ["a", "b"], ["difference"])
    outputs = onnx_backend.run_node(node, [np.array([5, 7], np.uint64), np.array(6, np.uint64)])
    assert outputs["difference"].tolist() == [2**64 - 1, 1]
    assert onnx_backend.supports_device("CPU") and not onnx_backend.supports_device("CUDA:0")
