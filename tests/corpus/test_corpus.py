"""Every model of the corpus gives Paddle's results."""

import pytest

import oarlock
from corpus_cases import MODELS, Case
from project import corpus_model
from support.sanitizer import IS_SANITIZED

HEAVY_OPERATORS = ("conv", "matmul", "linear", "attention")
SLOW_ON_REFERENCE = ("ppocrv5_server_det",)
SMALL = ("bilstm", "mtcnn", "ppocr_cls", "while_if")


def assert_both_cases_pass(model, **settings):
    session = oarlock.Session(corpus_model(model), **settings)
    # Coming back to the first shape shows what the second left behind.
    for index in (0, 1, 0) if settings["device"] == "cpu" else (0, 1):
        case = Case(model, index)
        case.assert_matches(session.run(case.inputs))
    return session


@pytest.mark.parametrize("passes", ["on", "off"])
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("model", MODELS)
def test_on_cpu(model, threads, passes):
    session = assert_both_cases_pass(
        model, device="cpu", threads=threads, options={"passes": passes}
    )
    heavy = [p for p in session.placement if any(word in p.op for word in HEAVY_OPERATORS)]
    assert {placed.backend for placed in heavy} == {"cpu"}, heavy


@pytest.mark.parametrize("passes", ["on", "off"])
@pytest.mark.parametrize(
    "model",
    [pytest.param(m, marks=[pytest.mark.slow] * (m in SLOW_ON_REFERENCE)) for m in MODELS],
)
def test_on_reference(model, passes):
    if IS_SANITIZED and not model.startswith(SMALL):
        pytest.skip("plain loops take minutes a model under sanitizers")
    session = assert_both_cases_pass(model, device="reference", options={"passes": passes})
    assert {placed.backend for placed in session.placement} == {"reference"}
