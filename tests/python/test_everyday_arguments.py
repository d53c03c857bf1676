"""Arguments in the forms that people give them, and the mistakes that they make with them."""

import copy

import numpy as np
import pytest

import oarlock
from oarlock import inference, static
from project import DIGITS
from running import DIGITS_MODEL


@pytest.fixture(scope="module")
def program():
    return oarlock.load_program(DIGITS_MODEL)


def test_one_name_needs_no_list(program):
    assert str(oarlock.run_passes(program, "lower")) == str(oarlock.run_passes(program, ["lower"]))
    traced = oarlock.to_program(lambda x: x + x, [oarlock.InputSpec([1])], "sum")
    assert [output.name for output in traced.outputs] == ["sum"]


def test_a_config_expands_the_home_folder(monkeypatch):
    monkeypatch.setenv("HOME", str(DIGITS))
    predictor = inference.create_predictor(inference.Config("~/model", "inference"))
    assert predictor.get_input_names() == ["image"]


@pytest.mark.parametrize("values", [-2.5, [1.0, 2.0**100]])
def test_the_bits_of_bfloat16_go_back_in(values):
    bits = oarlock.to_tensor(values, "bfloat16").numpy()
    tensor = oarlock.zeros(list(bits.shape), "bfloat16")
    tensor.set_value(bits)
    assert tensor.tolist() == oarlock.to_tensor(bits, "bfloat16").tolist() == values


@pytest.mark.parametrize("dtype", ["u16", "bf16"])
def test_a_parameter_of_16_bits_is_set_as_it_is_read(dtype):
    text = f"""parameter "w" : {dtype}[1] = x"803f"
    %w = builtin.get_parameter {{name = "w"}}
    builtin.output(%w) {{name = "y"}}"""
    program = oarlock.load_program(text.encode())
    program.set_parameter("w", program.parameter("w") + np.uint16(1))
    assert program.parameter("w").tolist() == [0x3F81]


def test_the_working_folder_is_a_model(program, monkeypatch):
    monkeypatch.chdir(DIGITS_MODEL)
    loaded, feeds, _ = static.load_inference_model(".")
    assert (loaded.parameters, feeds) == (program.parameters, ["image"])


@pytest.mark.parametrize("folder", [".", "..", "new/."])
def test_a_folder_is_no_prefix_to_save_under(program, monkeypatch, tmp_path, folder):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(oarlock.Error, match="prefix"):
        static.save(program, folder)
    with pytest.raises(oarlock.Error, match="prefix"):
        static.save_inference_model(folder, "image", program.outputs, program=program)


def test_a_group_of_one_parameter_needs_no_list():
    weight = oarlock.to_tensor([1.0, 2.0], stop_gradient=False)
    weight.sum().backward()
    oarlock.optimizer.SGD(0.5, [{"params": weight}]).step()
    assert weight.tolist() == [0.5, 1.5]


def test_a_copy_of_a_tensor_keeps_its_name():
    weight = oarlock.ones([1])
    weight.name = "weight"
    assert copy.deepcopy(weight).name == "weight"


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda program: program.save(None), "expected a path"),
        (lambda program: static.load(program, 3), "expected a path"),
        (lambda program: static.load(program, "~no-such-user/m"), "no such file"),
        (lambda program: oarlock.differentiate(program, [0]), "must be names"),
        (lambda program: static.normalize_program("model", [], []), "must be an oarlock.Program"),
        (lambda program: static.set_program_state(program, None), "expected a state dict"),
        (lambda program: static.Executor().run(program, [np.ones(1)]), "must be a dict"),
        (lambda program: oarlock.optimizer.SGD(0.1, oarlock.Model(program)), "must be a list"),
        (lambda program: oarlock.optimizer.SGD(0.1, []).set_lr(-1), "not negative"),
    ],
)
def test_a_mistake_is_named(program, mistake, message):
    with pytest.raises(oarlock.Error, match=message):
        mistake(program)


def test_a_bfloat16_output_serves_as_the_next_input():
    session = oarlock.Session(b"""
        %x = builtin.input {name = "x"} : bf16[1]
        %y = tensor.add(%x, %x)
        builtin.output(%y) {name = "y"}""")
    two = session.run([np.uint16([0x3F80])])["y"]
    assert session.run({"x": two})["y"].tolist() == [0x4080]
