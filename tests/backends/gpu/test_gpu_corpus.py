"""The corpus on the emulated device."""

import emulated_device
import pytest

import oarlock
from corpus_cases import MODELS, Case
from project import corpus_model

WITH_CONTROL_FLOW = ("slanet", "while_if")
QUICK = ("bert_encoder_pir", "bilstm_pir", "lenet", "mtcnn", "ppocr_cls", "while_if_pir")


@pytest.fixture(autouse=True, scope="module")
def emulator():
    emulated_device.load()


@pytest.mark.parametrize(
    "model", [pytest.param(m, marks=[pytest.mark.slow] * (not m.startswith(QUICK))) for m in MODELS]
)
def test_a_model_gives_paddles_results(model):
    for index, device in enumerate(emulated_device.DEVICES):
        strict = not model.startswith(WITH_CONTROL_FLOW)
        case = Case(model, index)
        case.assert_matches(
            oarlock.Session(corpus_model(model), device, strict=strict).run(case.inputs)
        )
