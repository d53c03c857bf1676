"""Models that other exporters made give ONNX Runtime's results."""

import os

import numpy as np
import pytest

import oarlock
from benchmarks import assets
from benchmarks.workloads import WORKLOADS
from corpus_cases import Case
from oarlock import _hub
from onnx_oracle import assert_same_outputs, runtime_outputs, runtime_session
from project import ROOT, require

MINILM = "hf://Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def minilm_file():
    try:
        return _hub.fetch(MINILM)
    except oarlock.Error as error:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"the hub cannot be reached: {error}")


@pytest.mark.slow
def test_minilm_from_the_hub(minilm_file):
    session, judge = oarlock.Session(MINILM), runtime_session(minilm_file)
    for batch, length in [(1, 32), (3, 45)]:
        tokens = np.random.default_rng(0).integers(1000, 20000, (batch, length))
        mask = (np.arange(length) < length - 9 * np.arange(batch)[:, None]).astype(np.int64)
        inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * tokens}
        assert_same_outputs(session.run(inputs), runtime_outputs(judge, inputs), 1e-4)
    ops = [placed.op for placed in session.placement]
    assert sum("attention" in op for op in ops) == 6
    assert sum("layer_norm" in op for op in ops) == 13
    assert "erf" not in session.text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", ["ppocrv4_det", "ppocrv4_rec", "ppocr_cls", "ppocrv5_mobile_det", "ppocrv5_mobile_rec"]
)
def test_ppocr_as_paddle2onnx_converts_it(model):
    cases = [Case(model, 0), Case(model, 1)]
    for converter in ("onnx-from-legacy", "onnx-from-pir"):
        require(ROOT / "build/envs" / converter, "paddle2onnx")
    file = assets.onnx_file(WORKLOADS[model])
    session, judge = oarlock.Session(file), runtime_session(file)
    for case in cases:
        names = list(case.outputs)
        case.outputs = dict(zip(names, runtime_outputs(judge, case.inputs).values()))
        case.assert_matches(dict(zip(names, session.run(case.inputs).values())))
