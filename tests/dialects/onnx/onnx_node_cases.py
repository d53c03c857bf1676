"""ONNX's own node tests, and what oarlock makes of each."""

import warnings

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner

import oarlock
from oarlock import onnx_backend

# Bool, and the floats and integers of whole bytes from float16 and int8 on.
PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16}


def all_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return load_model_tests(kind="node")


def is_counted(case):
    """In the default domain, with only numeric and bool tensors as inputs and outputs."""
    graph = case.model.graph
    return all(node.domain in ("", "ai.onnx") for node in graph.node) and all(
        port.type.tensor_type.elem_type in PLAIN_TYPES for port in [*graph.input, *graph.output]
    )


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def outcome(case, **settings):
    """("passed" | "refused" | "wrong", the message), by the suite's own comparison."""
    try:
        prepared = onnx_backend.prepare(case.model, threads=1, **settings)
        for inputs, wanted in case.data_sets:
            got = prepared.run([as_array(x) for x in inputs])
            Runner.assert_similar_outputs([as_array(x) for x in wanted], got, case.rtol, case.atol)
    except oarlock.Error as error:
        return "refused", str(error)
    except AssertionError as error:
        return "wrong", str(error)
    return "passed", ""
