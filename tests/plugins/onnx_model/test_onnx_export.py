"""Exported files pass ONNX's checker, and give the same results on ONNX Runtime."""

import re

import numpy as np
import onnx
import pytest

import oarlock
from corpus_cases import MODELS, Case
from onnx_oracle import RUNTIME_GAPS, runtime_outputs, runtime_session
from project import corpus_model
from running import DIGITS_MODEL, command
from support.compare import assert_close
from support.programs import run_on_reference
from support.samples import FORMS, samples_of, tensor_operators

OPERATORS = {name: op for name, op in tensor_operators().items() if op.samples.strip()}
QUANTISED = ["ppocr_cls_slim"]
VARYING_RANK = ["mtcnn_pnet"]
LARGE = [
    "slanet_pir",
    "ppocrv5_server_det",
    "resnet50_legacy",
    "resnet50_pir",
    "bert_encoder_pir",
    "uvdoc",
]


def exported(model, folder):
    file = folder / "model.onnx"
    oarlock.load_program(model).save(file)
    onnx.checker.check_model(file, full_check=True)
    return file


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(m, marks=[pytest.mark.slow] * (m in LARGE))
        for m in MODELS
        if m not in QUANTISED
    ],
)
def test_corpus_models_give_paddles_outputs_at_two_sizes(model, tmp_path):
    file = exported(corpus_model(model), tmp_path)
    judge, cases = runtime_session(file), [Case(model, 0), Case(model, 1)]
    for case in cases:
        case.assert_matches(runtime_outputs(judge, case.inputs))
    if model in VARYING_RANK:
        with pytest.raises(oarlock.Error, match="onnx.Reshape"):
            oarlock.Session(file)
    else:
        cases[1].assert_matches(oarlock.Session(file).run(cases[1].inputs))


def is_ordinary(sample):
    """ONNX leaves open what NaN and overflow give, and empty tensors can crash ONNX Runtime."""
    is_empty = any(x is not None and x.size == 0 for x in sample.operands[:1])
    return not is_empty and not re.search(r"nan|inf\b.*\]|\d{10}|\de\d|300\)|, 41\]", sample.line)


WITHOUT_COUNTERPART = ["atan2", "conv_filter_gradient", "pool_gradient"]


@pytest.mark.parametrize("name", WITHOUT_COUNTERPART)
def test_an_operator_that_onnx_lacks_is_named_and_nothing_is_written(name, tmp_path):
    program = samples_of(OPERATORS[name])[0].program(FORMS[0])
    with pytest.raises(
        oarlock.Error, match=f"model.onnx: tensor.{name}: cannot be written as ONNX"
    ):
        exported(str(program).encode(), tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", sorted(OPERATORS.keys() - WITHOUT_COUNTERPART))
def test_each_operator_means_the_same(name, tmp_path):
    compared = 0
    for sample in filter(is_ordinary, samples_of(OPERATORS[name])):
        program = sample.program(FORMS[0])
        wanted = run_on_reference(program, program.inputs)
        if wanted[0].size == 0:
            continue
        try:
            judge = runtime_session(exported(str(program).encode(), tmp_path))
            outputs = runtime_outputs(judge, program.inputs)
        except oarlock.Error as error:
            assert "ONNX" in str(error)
            continue
        except RUNTIME_GAPS:
            continue
        for got, want in zip(outputs.values(), wanted, strict=True):
            assert_close(got, want, sample.line, 1e-5 if want.dtype == "f4" else None)
        compared += 1
    assert compared > 0


@pytest.mark.parametrize(
    ("call", "shapes", "result"),
    [
        ("group_norm(%0, none, none) {groups = 2, epsilon = 0.1}", [shape], shape)
        for shape in [(0, 3, 3, 4), (2, 0, 3, 4), (2, 3, 0, 4)]
    ]
    + [
        (
            "conv_transpose(%0, %1) {groups = 2, strides = [1], dilations = [1], pads = [0, 0], "
            "output_padding = [0]}",
            [(1, 5, 2), (0, 3, 1)],
            (1, 7, 0),
        )
    ],
)
def test_an_empty_axis_stays_empty(call, shapes, result, tmp_path):
    lines = [f'%{i} = builtin.input {{name = "x{i}"}} : f32{list(s)}' for i, s in enumerate(shapes)]
    lines += [f"%y = tensor.{call}", 'builtin.output(%y) {name = "y"}']
    session = oarlock.Session(exported("\n".join(lines).encode(), tmp_path))
    assert session.run([np.zeros(shape, "f") for shape in shapes])["y"].shape == result


def test_the_command_keeps_open_dimensions_and_channels_first(tmp_path):
    command("convert", DIGITS_MODEL, tmp_path / "digits.onnx")
    graph = onnx.load(tmp_path / "digits.onnx").graph
    assert graph.input[0].type.tensor_type.shape.dim[3].dim_param
    transposed = {node.output[0] for node in graph.node if node.op_type == "Transpose"}
    convolutions = [node for node in graph.node if node.op_type == "Conv"]
    assert convolutions and not any(transposed.intersection(node.input) for node in convolutions)
