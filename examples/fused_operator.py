"""Fuses a model's last linear layer and its softmax into a new operator, and runs the result.

python examples/fused_operator.py examples/digits/model examples/digits/sample.npy
"""

import argparse

import numpy as np
from numpy.typing import NDArray

import oarlock
from oarlock import ir

Floats = NDArray[np.float32]
lab = ir.Dialect("lab")


@lab.operator("x, weight, bias")
def classify(x: ir.TensorType, weight: ir.TensorType, bias: ir.TensorType) -> ir.TensorType:
    """softmax(x @ weight + bias), along the last axis."""
    if bias.shape != weight.shape[1:]:
        raise ValueError(f"a bias of {bias} does not suit a weight of {weight}")
    return ir.TensorType(x.dtype, (*x.shape[:-1], weight.shape[1]))


@classify.kernel
def classify_with_numpy(x: Floats, weight: Floats, bias: Floats) -> Floats:
    scores = x @ weight + bias
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


@ir.pattern("tensor.softmax")
def fuse_classifier(b: ir.Builder, softmax: ir.Operation) -> ir.Value | None:
    add = softmax.operand(0).made_by("tensor.add")
    matmul = add.operand(0).made_by("tensor.matmul") if add else None
    if not add or not matmul or matmul.attrs["transpose_a"] or matmul.attrs["transpose_b"]:
        return None
    x, weight, bias = matmul.operand(0), matmul.operand(1), add.operand(1)
    is_linear_layer = len(weight.shape) == 2 and bias.shape == weight.shape[1:]
    if not is_linear_layer or softmax.attrs != {"axis": len(x.shape) - 1, "log": False}:
        return None
    b.set_location(matmul.location)
    return b(classify, x, weight, bias)


parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("model")
parser.add_argument("input", help="a .npy file")
arguments = parser.parse_args()

model, image = arguments.model, np.load(arguments.input)
session = oarlock.Session(model, passes=[fuse_classifier])
print("fused:", [step.location for step in session.placement if step.op == classify.name])
(fused,), (plain,) = session.run([image]).values(), oarlock.Session(model).run([image]).values()
print("largest difference:", np.abs(fused - plain).max())
