"""ONNX Runtime as a judge, and small models to put before it."""

import os

import numpy as np
import onnx
import onnx.parser

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as _errors

# How it declines a valid model: a dtype, rank or mode that it has no kernel for.
RUNTIME_GAPS = (_errors.NotImplemented, _errors.Fail, _errors.InvalidArgument)


def runtime_session(model):
    """Takes a path or a file's bytes."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def runtime_outputs(session, inputs):
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, inputs)))


def parse(text, opset=20):
    """A graph in ONNX's text form, perhaps followed by functions of the domain `local`."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    return onnx.parser.parse_model(header + text)


def assert_same_outputs(got, want, tolerance=1e-5):
    assert list(got) == list(want)
    for name, array in want.items():
        np.testing.assert_allclose(
            got[name], array, tolerance, tolerance, err_msg=name, strict=True
        )
