"""Callable models and optimisers on their own, and the example that uses both."""

import re
import sys

import numpy as np
import pytest

import oarlock
from backends.gpu import emulated_device
from project import ROOT, corpus_model, paddle_python
from running import DIGITS_MODEL, DIGITS_SAMPLE, run_process
from support.compare import assert_close

TWO_WAYS = b"""
parameter "w" : f32[2] = x"0000803f00000040"
parameter "unused" : f32[] = x"0000803f"
parameter "rows" : i64[1] = x"0000000000000000"
%a = builtin.input {name = "a"} : f32[?,2]
%w = builtin.get_parameter {name = "w"}
%scaled = tensor.mul(%a, %w)
%b = builtin.input {name = "b"} : f32[?,2]
%rows = builtin.get_parameter {name = "rows"}
%row = tensor.gather(%b, %rows) {axis = 0}
%again = builtin.get_parameter {name = "w"}
%shifted = tensor.add(%row, %again)
builtin.output(%scaled) {name = "scaled"}
builtin.output(%shifted) {name = "shifted"}
"""
ONES = np.ones((3, 2), "float32")


def leaf(values, dtype="float32"):
    return oarlock.to_tensor(np.array(values, dtype), stop_gradient=False)


def test_a_model_takes_inputs_in_order_or_by_name():
    model = oarlock.Model(TWO_WAYS)
    ((name, weight),) = model.named_parameters()
    assert name == "w"
    scaled, shifted = model(3 * ONES, b=ONES)
    assert scaled.grad_fn.name() == "ModelGradNode"
    (scaled.sum() + shifted.sum()).backward()
    assert weight.grad.numpy().tolist() == [10, 10]
    model(ONES, ONES)[1].backward()
    assert weight.grad.numpy().tolist() == [11, 11]


@pytest.mark.parametrize(
    "inputs, named, message",
    [
        ([ONES], {}, "got 1 inputs, but the model has 2"),
        ([ONES], {"a": ONES}, r"those left are \['b'\]"),
        ([ONES, ONES[0]], {}, "'b' has the wrong rank"),
    ],
)
def test_a_model_refuses_wrong_inputs(inputs, named, message):
    with pytest.raises(oarlock.Error, match=message):
        oarlock.Model(TWO_WAYS)(*inputs, **named)


@pytest.mark.parametrize("ending", [".json", ".onnx"])
def test_training_changes_only_the_weights_that_are_not_frozen(tmp_path, ending):
    oarlock.load_program(DIGITS_MODEL).save(tmp_path / f"before{ending}")
    before = oarlock.load_program(tmp_path / f"before{ending}")
    model, image = oarlock.Model(before), np.load(DIGITS_SAMPLE)
    frozen, *trained = model.parameters()
    frozen.stop_gradient = True
    optimizer = oarlock.optimizer.AdamW(1e-3, parameters=model.parameters())
    for width in (64, 40):
        model(image[..., :width])[..., 0].sum().backward()
        optimizer.step()
        optimizer.clear_grad()
    after = model.program()
    changed = {
        info.name
        for info in before.parameters
        if not np.array_equal(before.parameter(info.name), after.parameter(info.name))
    }
    assert changed == {weight.name for weight in trained}
    model.save(tmp_path / f"after{ending}")
    (result,) = oarlock.Session(tmp_path / f"after{ending}").run([image]).values()
    assert_close(result, model(image).numpy(), tolerance=1e-4)


def test_a_model_has_a_second_order():
    model = oarlock.Model(TWO_WAYS)
    (weight,), a = model.parameters(), leaf([[1, 3]])
    (slope,) = oarlock.grad((model(a, ONES)[0] ** 2).sum(), a, create_graph=True)
    assert oarlock.grad(slope.sum(), weight)[0].numpy().tolist() == [4, 24]


def test_schedulers_clipping_and_ratios():
    x, rates = leaf([0]), iter([1, 2, 4])
    clip = lambda pairs: [(parameter, gradient.clip(-1, 1)) for parameter, gradient in pairs]
    optimizer = oarlock.optimizer.SGD(lambda: next(rates), [x], grad_clip=clip)
    (x * 5).backward()
    optimizer.step()
    optimizer.step()
    assert (x.item(), x.grad.item()) == (-6, 5)
    with pytest.raises(oarlock.Error, match="a scheduler sets"):
        optimizer.set_lr(1)
    oarlock.optimizer.AdamW(1, parameters=[x], weight_decay=0, lr_ratio=lambda _: 0.5).step()
    assert x.item() == pytest.approx(-6.5)


@pytest.mark.parametrize("multi_precision, end", [(False, 1), (True, 1 - 2**-10)])
def test_steps_below_half_precision_add_up_only_in_a_master_copy(multi_precision, end):
    x = leaf([1], "float16")
    x.backward()
    optimizer = oarlock.optimizer.SGD(2**-14, [x], multi_precision=multi_precision)
    for _ in range(16):
        optimizer.step()
    assert x.item() == end


@pytest.mark.parametrize(
    "arguments, message",
    [
        (lambda x: {}, "parameters must be a list"),
        (lambda x: {"parameters": x}, "parameters must be a list"),
        (lambda x: {"parameters": [np.ones(2)]}, "must be an oarlock.Tensor"),
        (lambda x: {"parameters": [x, x]}, "parameter 1 was given before"),
        (lambda x: {"parameters": [x * 2]}, "parameter 0 must be a leaf"),
        (lambda x: {"parameters": [{"params": [x], "beta3": 1}]}, "beta3"),
        (lambda x: {"parameters": [x], "beta2": 1}, r"must lie in \[0, 1\)"),
        (lambda x: {"parameters": [x], "learning_rate": -1}, "learning_rate must be finite"),
    ],
)
def test_an_optimizer_refuses_wrong_arguments(arguments, message):
    with pytest.raises(oarlock.Error, match=message):
        oarlock.optimizer.AdamW(**arguments(leaf([1])))


def test_the_example_improves_ppocr_cls_and_paddle_runs_the_result(tmp_path):
    graph = tmp_path / "inference.pdmodel"
    script = ROOT / "examples/fine_tune/fine_tune.py"
    run = run_process(sys.executable, script, corpus_model("ppocr_cls"), graph)
    before, after = map(float, re.findall(r"([\d.]+)%", run.stdout))
    assert before < 60 and after > 90
    assert "100/100" in run.stderr

    images = np.random.default_rng(0).uniform(-1, 1, (2, 3, 48, 192)).astype("float32")
    np.savez(tmp_path / "inputs.npz", x=images)
    run_process(paddle_python("2.6.2"), ROOT / "tests/paddle_runner.py", graph)
    (paddles,) = np.load(tmp_path / "outputs.npz").values()
    (ours,) = oarlock.Session(graph).run([images]).values()
    assert_close(ours, paddles, tolerance=1e-4)


def test_training_on_a_device_matches_the_host():
    emulated_device.load()
    image, trained = np.load(DIGITS_SAMPLE)[..., :32], []
    for device in ("cpu", "emulated:0"):
        model = oarlock.Model(DIGITS_MODEL, device)
        model(image)[..., 0].sum().backward()
        oarlock.optimizer.AdamW(epsilon=1e-2, parameters=model.parameters()).step()
        program = model.program()
        trained.append([program.parameter(name) for name, _ in model.named_parameters()])
    for on_host, on_device in zip(*trained, strict=True):
        assert_close(on_device, on_host, tolerance=1e-5)
