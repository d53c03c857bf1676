"""Traced programs give what their functions give: in a session, and saved for Paddle."""

import numpy as np
import pytest
from eager_cases import CASES, SIZES, evaluate, inputs_of

import oarlock
from converting import NEW, OLD, outputs_of, run_on_paddle, save_with_inputs
from oarlock import InputSpec

TRACED_CASES = [case for case in CASES if inputs_of(case, SIZES[0])]


def trace(case):
    """With the dimensions that differ between the sizes dynamic, and `n` read from one."""
    small, large = (inputs_of(case, n) for n in SIZES)
    specs = [
        InputSpec([b if a == b else None for a, b in zip(x.shape, y.shape)], x.dtype, name)
        for (name, x), y in zip(small.items(), large.values())
    ]

    def function(*tensors):
        sizes = [t.shape[0] for t, spec in zip(tensors, specs) if None in spec.shape]
        return evaluate(oarlock, case, sizes[0] if sizes else SIZES[1], dict(zip(small, tensors)))

    return oarlock.to_program(function, specs)


def assert_as_eager(case, outputs):
    tensors = {name: oarlock.to_tensor(x) for name, x in inputs_of(case, SIZES[1]).items()}
    for got, want in zip(outputs, evaluate(oarlock, case, SIZES[1], tensors), strict=True):
        np.testing.assert_allclose(got, want.numpy(), 1e-5, 1e-5, err_msg=case, strict=True)


@pytest.mark.parametrize("case", TRACED_CASES)
def test_a_traced_case_runs_in_a_session(case):
    assert_as_eager(case, oarlock.Session(trace(case)).run(inputs_of(case, SIZES[1])).values())


@pytest.mark.parametrize("every", [20, pytest.param(1, marks=pytest.mark.slow)])
def test_traced_cases_run_in_paddle(tmp_path, every):
    cases = TRACED_CASES[::every]
    graphs = [
        save_with_inputs(trace(case), tmp_path / str(index), ".json", inputs_of(case, SIZES[1]))
        for index, case in enumerate(cases)
    ]
    run_on_paddle(NEW, graphs)
    for case, graph in zip(cases, graphs):
        assert_as_eager(case, outputs_of(graph).values())


@pytest.fixture(scope="module")
def network():
    oarlock.seed(0)
    shapes = {"taps": [8, 3, 3, 3], "scale": [8], "positions": [64, 8], "head": [5, 8]}
    weights = {name: oarlock.randn(shape) / 4 for name, shape in shapes.items()}
    for name, tensor in weights.items():
        tensor.name, tensor.stop_gradient = name, False
    taps, scale, positions, head = weights.values()

    def function(image):
        y = oarlock.conv2d(image, taps, scale, padding=1)
        y = oarlock.batch_norm(y, oarlock.zeros([8]), oarlock.ones([8]), scale, scale).relu()
        y = oarlock.max_pool2d(y, 2)
        batch, channels, height, width = y.shape
        y = y.reshape([batch, channels, height * width]).transpose([0, 2, 1])
        y = oarlock.layer_norm(y + positions[: height * width], 8, scale, scale)
        y[:, 0] = 1
        return (y @ y.transpose([0, 2, 1]) / width).softmax() @ y @ head.T, y[-1].argmax(1)

    spec = InputSpec([None, 3, None, None])
    return function, oarlock.to_program(function, [spec], ["scores"])


def test_a_network_keeps_its_names_and_takes_any_size(network):
    function, program = network
    session = oarlock.Session(program)
    assert session.inputs == [("image", np.float32, (None, 3, None, None))]
    assert [output.name for output in session.outputs] == ["scores", "output_1"]
    assert {"taps", "scale", "positions", "head"} < {each.name for each in program.parameters}
    for shape in ([1, 3, 4, 6], [3, 3, 10, 8]):
        image = oarlock.randn(shape)
        for got, want in zip(session.run([image]).values(), function(image), strict=True):
            np.testing.assert_allclose(got, want.numpy(), 1e-5, 1e-5, strict=True)


@pytest.mark.parametrize(("suffix", "version"), [(".json", NEW), (".pdmodel", OLD)])
def test_paddle_runs_a_saved_network(network, tmp_path, suffix, version):
    function, program = network
    image = oarlock.randn([2, 3, 6, 8])
    graph = save_with_inputs(program, tmp_path / "model", suffix, {"image": image.numpy()})
    run_on_paddle(version, [graph])
    for got, want in zip(outputs_of(graph).values(), function(image), strict=True):
        np.testing.assert_allclose(got, want.numpy(), 1e-5, 1e-5, strict=True)


MISUSES = [
    (lambda x: x if x.sum() > 0 else -x, "a traced tensor has no elements"),
    (lambda x: [x[i] for i in range(x.shape[0])], "a traced tensor has no elements"),
    (lambda x: x.sum().backward(), "a traced tensor has no elements"),
    (lambda x: x + oarlock.rand([2]), "the same numbers in every run"),
    (lambda x: oarlock.dropout(x), "set training to false"),
    (lambda x: x.sum(x.shape[0]), "an axis or a window cannot depend on the inputs"),
    (lambda x: oarlock.zeros([2]).add_(x[0]), "cannot be written into a tensor that is not traced"),
    (lambda x: x @ oarlock.ones([3, 3]), "matmul"),
    (lambda x: None, "gave no tensor"),
    (lambda x: 3, "must be tensors, not int"),
    (lambda output_0: output_0, "the name 'output_0' is given twice"),
]


@pytest.mark.parametrize(("function", "message"), MISUSES, ids=[text for _, text in MISUSES])
def test_what_cannot_be_traced_is_explained(function, message):
    with pytest.raises(oarlock.Error, match=message):
        oarlock.to_program(function, [InputSpec([None, 2])])


def test_a_traced_tensor_is_useless_after_its_trace():
    kept = []
    oarlock.to_program(lambda x: kept.append(x) or x, [oarlock.ones([2])])
    with pytest.raises(oarlock.Error, match="outside its trace"):
        kept[0] + 1
    with pytest.raises(oarlock.Error, match="comes from another trace"):
        oarlock.to_program(lambda x: x + kept[0], [InputSpec([2])])
