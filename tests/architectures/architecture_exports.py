"""Exports whole networks with the Paddle of this interpreter, and records its predictor's results.

    python architecture_exports.py FOLDER NAME...

FOLDER/NAME gets the model, and inputs_N.npz and outputs_N.npz for each of two input shapes.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from paddle.static import InputSpec
from paddle.vision import models, ops

from paddle_runner import run_predictor

RNG = np.random.default_rng(0)


def noise(*shape):
    return RNG.standard_normal(shape, np.float32)


class Translator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(50, 32)
        self.transformer = nn.Transformer(32, 4, 2, 2, 64, activation="gelu")

    def forward(self, source, target):
        length = paddle.shape(target)[1]
        mask = paddle.triu(paddle.full([length, length], -1e9), 1)
        return self.transformer(self.embedding(source), self.embedding(target), tgt_mask=mask)


class Segmenter(nn.Layer):
    """A deformable layer, an upward path with a skip connection, and a narrow head."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 16, 3, padding=1), nn.BatchNorm2D(16), nn.PReLU(16))
        self.fields = nn.Conv2D(16, 27, 3, stride=2, padding=1)
        self.deformable = ops.DeformConv2D(16, 32, 3, stride=2, padding=1)
        self.upward = nn.Sequential(
            nn.GroupNorm(4, 32), nn.Silu(), nn.Conv2DTranspose(32, 8, 4, stride=2, padding=1)
        )
        self.head = nn.Conv2D(24, 2, 3, padding=1)

    def forward(self, x):
        x = self.stem(x)
        offset, mask = paddle.split(self.fields(x), [18, 9], axis=1)
        coarse = self.deformable(x, offset, nn.functional.sigmoid(mask))
        y = self.head(paddle.concat([x, self.upward(coarse)], axis=1))
        return nn.functional.interpolate(y, scale_factor=2, mode="bilinear")


def images(first, second):
    declared = [a if a == b else None for a, b in zip(first, second, strict=True)]
    return [InputSpec(declared, "float32", "x")], [{"x": noise(*first)}, {"x": noise(*second)}]


def sentences():
    names = ("source", "target")
    feeds = [
        {name: RNG.integers(0, 50, shape) for name, shape in zip(names, shapes, strict=True)}
        for shapes in (((1, 9), (1, 4)), ((3, 5), (3, 12)))
    ]
    return [InputSpec([None, None], "int64", name) for name in names], feeds


OPEN_SIZE = images((2, 3, 96, 96), (1, 3, 64, 120))
ARCHITECTURES = {
    "densenet": (lambda: models.densenet121(num_classes=10), OPEN_SIZE),
    "googlenet": (
        lambda: models.googlenet(num_classes=10),
        images((2, 3, 224, 224), (1, 3, 224, 224)),
    ),
    "segmenter": (Segmenter, OPEN_SIZE),
    "shufflenet": (models.shufflenet_v2_x0_5, images((2, 3, 96, 96), (1, 3, 96, 96))),
    "squeezenet": (models.squeezenet1_1, OPEN_SIZE),
    "transformer": (Translator, sentences()),
}


def vary_constant_parameters(network):
    """Biases, scales and batch norm's statistics start as zeros or ones, which hide mistakes."""
    for parameter in network.parameters():
        values = parameter.numpy()
        if values.min() == values.max():
            parameter.set_value(values + 0.1 * noise(*values.shape))


def export(name, folder):
    make, (specs, feeds) = ARCHITECTURES[name]
    paddle.seed(1)
    network = make()
    vary_constant_parameters(network)
    network.eval()
    paddle.jit.save(paddle.jit.to_static(network, specs, full_graph=True), str(folder / "model"))
    (graph,) = [*folder.glob("model.json"), *folder.glob("model.pdmodel")]
    for index, feed in enumerate(feeds):
        np.savez(folder / f"inputs_{index}.npz", **feed)
        np.savez(folder / f"outputs_{index}.npz", **run_predictor(graph, feed))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[2:]:
        export(name, Path(sys.argv[1]) / name)
