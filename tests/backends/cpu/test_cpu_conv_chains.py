"""Convolution chains: what is fused, how they are cut up, and the shapes that only a run shows."""

import math

import numpy as np
import pytest
from cpu_cases import Case
from cpu_cases.convolutions import WINOGRAD_TOLERANCE
from cpu_harness import difference

import oarlock
from support.programs import reference_session


class Network(Case):
    """Layers on images of unknown size."""

    def __init__(self, seed=0):
        super().__init__("network", seed)

    def image(self, name, channels, dims="?,?,?"):
        return self.program.define(f'builtin.input {{name = "{name}"}} : f32[{dims},{channels}]')[0]

    def conv(self, x, inputs, outputs, size=1, stride=1, dilation=1, groups=1, name="conv", **more):
        dims = [outputs, size, size, inputs // groups]
        weights = self.constant(self.array(dims) / np.float32(math.sqrt(math.prod(dims[1:]))))
        window = {
            "strides": [stride] * 2,
            "dilations": [dilation] * 2,
            "pads": [(size - 1) // 2 * dilation] * 4,
        }
        bias = self.constant(self.array([outputs], -0.5, 0.5))
        return self.op(name, x, weights, bias, groups=groups, **(window | more))

    def upward(self, x, inputs, outputs, size=2, stride=2):
        more = {"name": "conv_transpose", "output_padding": [0, 0]}
        return self.conv(x, inputs, outputs, size, stride, **more)

    def finish(self, y):
        self.program.lines.append(f'builtin.output({y}) {{name = "y"}}')
        return oarlock.load_program(str(self.program).encode())


def steps_run(program):
    return [step.op for step in oarlock.Session(program, threads=1).placement]


def check(program, inputs, threads=(1, 2, 3, 8)):
    want = reference_session(program).run(inputs)["y"]
    results = [oarlock.Session(program, threads=count).run(inputs)["y"] for count in threads]
    assert difference(results[0], want, WINOGRAD_TOLERANCE) is None
    assert len({result.tobytes() for result in results}) == 1


@pytest.mark.parametrize("seed", range(30))
def test_any_cut_of_a_long_chain_gives_the_same_bits(seed):
    net = Network(seed)
    height, width = net.choice([(70, 90), (3, 700), (150, 9), (14, 14), (7, 7)])
    channels = first = net.choice([3, 8, 24])
    x = net.image("x", channels)
    widths = [96, 200] if height * width < 200 else [1, 8, 20, 40]
    upward = 0
    for _ in range(net.randint(3, 8)):
        kind = net.choice(["pointwise", "depthwise"] * 3 + ["dense", "upward"])
        outputs = channels if kind == "depthwise" else net.choice(widths)
        if kind == "depthwise":
            size, stride = net.choice([3, 5]), net.choice([1, 1, 2])
            x = net.conv(x, channels, outputs, size, stride, net.choice([1, 1, 3]), channels)
        elif kind == "dense":
            x = net.conv(
                x, channels, outputs, net.choice([1, 2]) * 2 - 1, stride=net.choice([2, 3])
            )
        elif kind == "upward" and (upward := upward + 1) == 1:
            x = net.upward(x, channels, outputs, net.choice([2, 4]))
        else:
            x = net.conv(x, channels, outputs)
        x, channels = net.op(net.choice(["hard_swish", "tanh"]), x), outputs
    program = net.finish(x)
    assert set(steps_run(program)) == {"cpu.conv_chain"}
    check(program, {"x": net.array([net.choice([1, 1, 3]), height, width, first])})


@pytest.mark.parametrize(
    ("size", "inputs", "outputs", "image", "algorithm"),
    [
        (3, 33, 24, (45, 38), "winograd43"),
        (3, 24, 130, (9, 14), "winograd43"),
        (3, 290, 270, (7, 5), "winograd23"),
        (5, 16, 20, (41, 30), "winograd45"),
        (6, 16, 8, (13, 50), "winograd45"),
        (9, 20, 17, (35, 43), "fourier"),
        (13, 16, 9, (18, 21), "winograd45"),
    ],
)
def test_fast_algorithms_match_the_direct_sum(size, inputs, outputs, image, algorithm):
    net = Network()
    program = net.finish(net.conv(net.image("x", inputs), inputs, outputs, size))
    (step,) = oarlock.Session(program).placement
    assert step.kernel.startswith(algorithm)
    check(program, {"x": net.array([1, *image, inputs])})


@pytest.mark.parametrize("seed", range(24))
def test_a_first_layer_reads_planes(seed):
    net = Network(seed)
    inputs, outputs = net.randint(2, 4), net.choice([1, 7, 8, 16, 19, 48])
    planes = net.program.define(f'builtin.input {{name = "x"}} : f32[?,{inputs},?,?]')[0]
    x = net.op("transpose", planes, perm=net.choice([[0, 2, 3, 1]] * 3 + [[0, 3, 2, 1]]))
    strides, pads = [net.randint(1, 2) for _ in "yx"], [net.choice([1, 1, 0, 5]) for _ in range(4)]
    x = net.conv(x, inputs, outputs, 3, strides=strides, pads=pads)
    x = net.op(net.choice(["hard_swish", "relu", "tanh"]), x)
    if seed % 2:
        x = net.conv(x, outputs, 9)
    program = net.finish(x)
    assert oarlock.Session(program).placement[-1].kernel.startswith("stem")
    size = net.choice([(3, 3), (5, 18), (23, 35), (11, 230), (140, 270)])
    check(program, {"x": net.array([net.randint(1, 2), inputs, *size])})


@pytest.mark.parametrize("outputs", [3, 8, 12, 24, 64, 70])
def test_a_gate_before_a_layer_of_any_width(outputs):
    net = Network()
    x = net.op("mul", net.image("x", 21), net.image("gate", 21, "?,1,1"))
    program = net.finish(net.conv(x, 21, outputs))
    assert steps_run(program) == ["cpu.conv_chain"]
    check(program, {"x": net.array([2, 19, 31, 21]), "gate": net.array([2, 1, 1, 21])})


def test_without_winograd_a_nan_reaches_only_its_window():
    net = Network()
    program = net.finish(net.conv(net.image("x", 16), 16, 16, 3))
    x = net.array([1, 12, 12, 16])
    x[0, 5, 6, 3] = np.nan
    y = oarlock.Session(program, options={"cpu.winograd": False}).run([x])["y"]
    assert np.isnan(y[0, 4:7, 5:8]).all()
    assert np.isnan(y).sum() == 9 * 16


def test_a_block_with_gates_and_a_coarser_residual_is_one_operation():
    net = Network()
    x = net.op("mul", net.image("x", 12), net.image("before", 12, "?,1,1"))
    x = net.op("hard_swish", net.conv(x, 12, 20))
    x = net.op("add", net.op("mul", x, net.constant(np.float32(-2))), net.constant(np.float32(3)))
    x = net.op("mul", net.image("after", 20, "?,1,1"), net.conv(x, 20, 20, 3, groups=20))
    coarse = net.image("coarse", 20)
    coarse = net.op("resize", coarse, kind="nearest", coordinates="asymmetric", scales=[2.0, 4.0])
    program = net.finish(net.op("add", coarse, x))
    assert steps_run(program) == ["cpu.conv_chain"]
    for batches in ([2, 2, 2, 2], [1, 3, 1, 1], [1, 1, 3, 1], [1, 1, 1, 3], [3, 1, 1, 1]):
        shapes = {"x": [6, 8, 12], "before": [1, 1, 12], "after": [1, 1, 20], "coarse": [3, 2, 20]}
        inputs = {name: net.array([n, *shapes[name]]) for n, name in zip(batches, shapes)}
        check(program, inputs, threads=(1, 2))


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize(
    ("image", "residual"),
    [
        ([2, 5, 6], [1, 1, 1]),
        ([2, 5, 6], [2, 5, 1]),
        ([1, 1, 6], [2, 5, 6]),
        ([2, 1, 1], [1, 3, 4]),
        ([1, 4, 1], [1, 1, 4]),
        ([1, 1, 1], [1, 0, 4]),
    ],
)
def test_either_side_of_a_fused_sum_may_broadcast_in_a_run(size, image, residual):
    net = Network()
    total = net.op("add", net.conv(net.image("x", 16), 16, 18, size), net.image("r", 18))
    program = net.finish(net.op("relu", total))
    assert steps_run(program) == ["cpu.conv_chain"]
    check(program, {"x": net.array([*image, 16]), "r": net.array([*residual, 18])}, threads=(1, 2))


@pytest.mark.parametrize(
    ("height", "size", "stride", "dilation", "kernel"),
    [(1, 3, 1, 1, "1x3"), (2, 5, 1, 1, "3x5"), (2, 5, 2, 1, "2x5"), (3, 3, 1, 4, "1x3")]
    + [(2, 3, 1, 1, "3x3"), ("?", 3, 1, 1, "3x3")],
)
def test_filter_rows_that_meet_only_padding_are_dropped(height, size, stride, dilation, kernel):
    net = Network()
    program = net.finish(net.conv(net.image("x", 5, f"?,{height},?"), 5, 9, size, stride, dilation))
    assert kernel in oarlock.Session(program).placement[0].kernel
    check(program, {"x": net.array([2, 1 if height == "?" else height, 11, 5])}, threads=(1,))


def test_a_result_that_is_used_twice_ends_its_chain():
    net = Network()
    middle = net.conv(net.image("x", 4), 4, 4, 3)
    program = net.finish(net.op("add", net.conv(net.op("relu", middle), 4, 4), middle))
    assert steps_run(program).count("cpu.conv_chain") == 2
    check(program, {"x": net.array([1, 5, 5, 4])}, threads=(1,))


@pytest.mark.parametrize(
    ("image", "residual", "message"),
    [
        ([1, 2, 9], [1, 1, 7], "tensor.conv: axis 1 of the input, of size 2, is too small"),
        ([1, 9, 9], [1, 7, 5], r"tensor.add: cannot broadcast \[1, ?7, ?7, ?4\]"),
    ],
)
def test_a_fused_operation_names_the_step_that_a_shape_does_not_fit(image, residual, message):
    net = Network()
    y = net.conv(net.image("x", 4), 4, 4, 3, pads=[0] * 4)
    session = oarlock.Session(net.finish(net.op("add", y, net.image("r", 4))))
    with pytest.raises(oarlock.Error, match=message):
        session.run([net.array([*image, 4]), net.array([*residual, 4])])


def test_a_filter_whose_shape_is_unknown_stays_on_cpu():
    net = Network()
    window = {"strides": [1, 2], "dilations": [1, 1], "pads": [1, 0, 0, 1], "groups": 2}
    program = net.finish(net.op("conv", net.image("x", "?"), net.image("w", "?"), **window))
    assert [step.backend for step in oarlock.Session(program).placement] == ["cpu"]
    for filter_dims in ([6, 2, 3, 5], [2, 3, 3, 1]):
        x = net.array([2, 6, 7, 2 * filter_dims[-1]])
        check(program, {"x": x, "w": net.array(filter_dims)}, threads=(1, 2))
