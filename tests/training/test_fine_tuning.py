"""Callable models and optimisers on their own, and the example that uses both."""

import re
import sys

import numpy as np
import pytest

import oarlock
from backends.gpu import emulated_device
from converting import OLD, outputs_of, run_on_paddle
from project import ROOT, corpus_model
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
    state = {}
    for _ in range(8):
        optimizer = oarlock.optimizer.SGD(2**-14, [x], multi_precision=multi_precision)
        optimizer.set_state_dict(state)
        optimizer.step()
        optimizer.step()
        state = optimizer.state_dict()
    assert x.item() == end


class Scheduler:
    rate = 1

    def __call__(self):
        return self.rate

    def state_dict(self):
        return {"rate": self.rate}

    def set_state_dict(self, state):
        self.rate = state["rate"]


def stepped(scheduler):
    x, y = leaf([1, 2]), leaf([3], "float16")
    optimizer = oarlock.optimizer.AdamW(scheduler, parameters=[x, y], multi_precision=True)
    (x.sum() + y.sum()).backward()
    optimizer.step()
    return optimizer


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda s: s.pop("LR_Scheduler"), "lacks LR_Scheduler"),
        (lambda s: s.pop("param_0_moment2_0"), "lacks moment2 for 'param_0'"),
        (lambda s: s.update(param_0_moment1_0=np.ones(3)), r"must be floats of shape \[2\]"),
        (lambda s: s.update(param_0_beta2_pow_acc_0=np.ones(1)), "power of beta"),
        (lambda s: s.update(master_weights={"param_1": "x"}), "not a tensor"),
        (lambda s: s.update(weight=np.ones(2)), "'weight' is no part"),
        (lambda s: [s.update({f"x{k}": s.pop(k)}) for k in list(s) if "m_0" in k], "another model"),
    ],
)
def test_a_wrong_state_changes_nothing(change, message):
    other, optimizer = stepped(scheduler := Scheduler()), stepped(Scheduler())
    other.step()
    scheduler.rate = 0.5
    state, before = other.state_dict(), repr(optimizer.state_dict())
    change(state)
    with pytest.raises(oarlock.Error, match=message):
        optimizer.set_state_dict(state)
    assert repr(optimizer.state_dict()) == before
    optimizer.set_state_dict(other.state_dict())
    assert repr(optimizer.state_dict()) == repr(other.state_dict()) != before


@pytest.mark.parametrize("steps", [1, 1000, 50_000, 10**7])
def test_the_powers_of_beta_survive_a_long_training(steps):
    optimizer = stepped(0.1)
    powers = {
        f"param_0_beta{n}_pow_acc_0": np.float32([beta ** (steps + 1)])
        for n, beta in [(1, 0.9), (2, 0.999)]
    }
    optimizer.set_state_dict(optimizer.state_dict() | powers)
    for key, power in powers.items():
        assert optimizer.state_dict()[key].numpy() == power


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
    run_on_paddle(OLD, [graph])
    (paddles,) = outputs_of(graph).values()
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
