"""The same input gives the same bits, on every run and at every thread count."""

import numpy as np
import pytest

import oarlock
from corpus_cases import Case

MODELS = [
    "bert_encoder_pir",
    "bilstm_pir",
    "mobilenet_v3_large_legacy",
    "ppocr_cls",
    "ppocrv4_det",
    "ppocrv4_rec",
    "ppocrv5_server_det",
    "resnet50_legacy",
    "uvdoc",
]


def bits(session, inputs):
    return [array.tobytes() for array in session.run(inputs).values()]


def assert_same_bits(model, inputs):
    want = bits(oarlock.Session(model, threads=1), inputs)
    for threads in (2, 3, 8):
        session = oarlock.Session(model, threads=threads)
        assert session.threads == threads
        for run in range(2):
            assert bits(session, inputs) == want, f"run {run} on {threads} threads"


@pytest.mark.parametrize("model", MODELS)
def test_thread_count_changes_no_bit(model):
    case = Case(model)
    assert_same_bits(case.folder, case.inputs)


def test_thread_count_changes_no_bit_on_denormal_inputs():
    # The large weight would bring back whatever a thread did not flush.
    model = b"""
        %x = builtin.input {name = "x"} : f32[?,64]
        %w = builtin.constant [1e30] : f32[64,64]
        %product = tensor.matmul(%x, %w)
        %scale = builtin.constant [1e30] : f32[]
        %scaled = tensor.mul(%x, %scale)
        builtin.output(%product) {name = "product"}
        builtin.output(%scaled) {name = "scaled"}
    """
    x = np.random.default_rng(0).integers(1, 1 << 23, (20000, 64), np.uint32).view(np.float32)
    assert_same_bits(model, [x])
    assert x[0, 0] * np.float32(1e30) != 0, "the caller's thread was left flushing denormals"
