"""What the GPU passes fuse and what they leave, and how many launches remain."""

import emulated_device
import gpu_checks
import numpy as np
import pytest
from gpu_checks import Case

import oarlock

DEVICE = emulated_device.DEVICES[0]
IMAGE = [1, 4, 6, 8]
GATE = [1, 1, 1, 8]


@pytest.fixture(autouse=True, scope="module")
def emulator():
    emulated_device.load()


class Graph(Case):
    def __init__(self):
        super().__init__("fusions", 0)

    def tensor(self, dims=IMAGE, dtype="float32"):
        return self.program.input(self.array(dims, dtype=dtype))

    def weights(self, dims, dtype="float32"):
        return self.constant(self.array(dims, -0.5, 0.5, dtype))

    def conv(self, x, size=1, inputs=8, outputs=8, dtype="float32"):
        filter = self.weights([outputs, size, size, inputs], dtype)
        return self.op("conv", x, filter, strides=[1, 1], dilations=[1, 1], pads=[size // 2] * 4)

    def enlarged(self, x, scales):
        return self.op("resize", x, kind="nearest", coordinates="asymmetric", scales=scales)

    def assert_runs_as(self, outputs, operators, launches=None, tolerance=5e-6):
        self.program.output(*outputs)
        text, inputs = str(self.program), self.program.inputs
        assert gpu_checks.program_failure(text, inputs, DEVICE, tolerance) is None
        session = oarlock.Session(text.encode(), DEVICE, options={"emulated.splits": 1})
        assert [step.op.partition(".")[2] for step in session.placement] == operators.split()
        with emulated_device.counting("LaunchKernel") as calls:
            session.run(inputs)
        assert calls["LaunchKernel"] == (launches or len(session.placement))


@pytest.fixture
def g():
    return Graph()


def test_a_whole_epilogue_is_one_launch(g):
    y = g.op("mul", g.conv(g.op("mul", g.tensor(GATE), g.tensor())), g.tensor(GATE))
    y = g.op("add", y, g.enlarged(g.tensor([1, 2, 3, 8]), [2.0, 2.0]))
    y = g.op("mul", g.op("prelu", y, g.weights([8])), g.weights([]))
    g.assert_runs_as([g.op("add", y, g.weights([8]))], "layer")


def test_a_linear_layer_takes_a_residual_after_its_activation(g):
    x = g.tensor([2, 5, 8])
    y = g.op("add", g.op("matmul", x, g.weights([8, 8])), g.weights([8]))
    g.assert_runs_as([g.op("add", x, g.op("gelu", y))], "layer")


def test_a_result_that_is_used_twice_ends_the_epilogue(g):
    y = g.op("relu", g.conv(g.tensor()))
    g.assert_runs_as([y, g.op("add", y, g.tensor())], "layer add")


def test_a_gate_stays_before_a_window(g):
    g.assert_runs_as([g.conv(g.op("mul", g.tensor(), g.tensor(GATE)), 3)], "mul conv")


def test_a_layer_that_is_a_slope_is_not_activated(g):
    g.assert_runs_as([g.op("prelu", g.tensor(), g.conv(g.tensor()))], "conv prelu")


def test_a_layer_that_is_known_to_be_broadcast_stays_apart(g):
    g.assert_runs_as([g.op("add", g.conv(g.tensor(GATE)), g.tensor())], "conv add")


def test_a_resize_by_three_is_not_folded_into_a_residual(g):
    other = g.enlarged(g.tensor([1, 2, 2, 8]), [2.0, 3.0])
    g.assert_runs_as([g.op("add", g.conv(g.tensor()), other)], "resize layer")


@pytest.mark.parametrize(
    ("hidden", "operators", "launches"),
    [(4, "excitation layer", 3), (513, "reduce layer layer layer", 4)],
)
def test_squeeze_and_excitation(g, hidden, operators, launches):
    x = g.tensor()
    y = g.op("reduce", x, kind="mean", axes=[1, 2], keep_dims=True)
    y = g.conv(g.op("relu", g.conv(y, outputs=hidden)), inputs=hidden)
    g.assert_runs_as([g.conv(g.op("mul", x, g.op("sigmoid", y)))], operators, launches)


def test_elementwise_operators_with_truth_values_are_one_launch(g):
    x, y = g.tensor(), g.tensor([8])
    condition = g.op("not", g.op("less", x, y))
    g.assert_runs_as([g.op("select", condition, g.op("exp", x), g.op("neg", y))], "elementwise")


def test_a_sum_of_truth_values_stays_a_truth_value(g):
    either = g.op("add", g.tensor(dtype="bool"), g.tensor(dtype="bool"))
    y = g.op("mul", g.op("cast", either, to=np.dtype("float32")), g.tensor())
    g.assert_runs_as([y], "add elementwise")


def test_a_chain_with_too_many_inputs_is_cut(g):
    y = g.tensor()
    for _ in range(8):
        y = g.op("max", y, g.tensor())
    g.assert_runs_as([y], "elementwise elementwise")


def test_views_and_concatenation_cost_no_launch(g):
    planes = g.op("transpose", g.tensor([1, 3, 4, 6]), perm=[0, 2, 3, 1])
    parts = [g.conv(planes, 3, inputs=3), g.op("abs", g.tensor())]
    y = g.conv(g.op("concat", *parts, axis=3), inputs=16)
    g.assert_runs_as([y], "transpose conv abs concat conv", launches=3)


def test_attention_writes_its_heads_where_they_are_joined(g):
    q, k, v = (g.tensor([1, 2, 5, 4]) for _ in range(3))
    y = g.op("transpose", g.op("attention", q, k, v, scale=0.5), perm=[0, 2, 1, 3])
    y = g.op("matmul", g.op("reshape", y, g.ints([1, 5, 8])), g.weights([8, 8]))
    g.assert_runs_as([y], "attention transpose reshape matmul", launches=2)


def test_a_layer_of_halves_runs_in_f32(g):
    y = g.conv(g.tensor(dtype="float16"), 3, dtype="float16")
    g.assert_runs_as([y], "cast conv cast", tolerance=1e-3)  # One rounding to f16.
