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


class DenseDetector(nn.Layer):
    """As PicoDet and PP-YOLOE: each cell gives distributions of its distances to a box's sides."""

    STRIDES, CLASSES, BINS = (4, 8), 5, 8

    def __init__(self):
        super().__init__()
        self.levels = nn.LayerList(
            nn.Sequential(
                nn.Conv2D(3, 16, stride, stride),
                nn.BatchNorm2D(16),
                nn.Swish(),
                nn.Conv2D(16, self.CLASSES + 4 * self.BINS, 3, padding=1),
            )
            for stride in self.STRIDES
        )

    def forward(self, x):
        boxes, scores = [], []
        for level, stride in zip(self.levels, self.STRIDES):
            cells = level(x)
            rows, columns = (paddle.arange(paddle.shape(cells)[axis]) for axis in (2, 3))
            grid = paddle.stack(paddle.meshgrid(rows, columns)[::-1], -1)
            centres = grid.astype("float32").reshape([-1, 2]) + 0.5
            logits, bins = paddle.split(cells.flatten(2), [self.CLASSES, -1], 1)
            bins = bins.transpose([0, 2, 1]).reshape([0, 0, 4, self.BINS])
            distances = nn.functional.softmax(bins) @ paddle.arange(self.BINS, dtype="float32")
            before, after = paddle.split(distances, 2, -1)
            boxes.append(paddle.concat([centres - before, centres + after], -1) * stride)
            scores.append(nn.functional.sigmoid(logits))
        return ops.matrix_nms(paddle.concat(boxes, 1), paddle.concat(scores, 2), 0.1, 0.1, 50, 10)


class QueryDetector(nn.Layer):
    """As RT-DETR: the best cells become queries, which sample the image around their boxes."""

    WIDTH, HEADS, POINTS, QUERIES, CLASSES = 16, 2, 3, 8, 5

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2D(3, self.WIDTH, 8, 8)
        self.encoder = nn.TransformerEncoderLayer(self.WIDTH, self.HEADS, 32, activation="gelu")
        self.classes, self.boxes = nn.Linear(self.WIDTH, self.CLASSES), nn.Linear(self.WIDTH, 4)
        self.sampling = nn.Linear(self.WIDTH, self.HEADS * self.POINTS * 3)

    def sample(self, image, queries, boxes):
        fields = self.sampling(queries).reshape([0, 0, self.HEADS, self.POINTS, 3])
        boxes = boxes[:, :, None, None]
        points = boxes[..., :2] + fields[..., :2] * boxes[..., 2:] / self.POINTS
        grid = (2 * points - 1).transpose([0, 2, 1, 3, 4]).flatten(0, 1)
        heads = image.reshape([0, self.HEADS, -1, *paddle.shape(image)[2:].unbind()]).flatten(0, 1)
        samples = nn.functional.grid_sample(heads, grid, align_corners=False)
        weights = nn.functional.softmax(fields[..., 2]).transpose([0, 2, 1, 3]).flatten(0, 1)
        mixed = (samples * weights.unsqueeze(1)).sum(-1)
        return mixed.reshape([-1, self.WIDTH, self.QUERIES]).transpose([0, 2, 1])

    def forward(self, x):
        image = self.stem(x)
        memory = self.encoder(image.flatten(2).transpose([0, 2, 1]))
        batch = (
            paddle.arange(paddle.shape(x)[0], dtype="int64").unsqueeze(1).tile([1, self.QUERIES])
        )
        _, best = paddle.topk(self.classes(memory).max(-1), self.QUERIES)
        queries = paddle.gather_nd(memory, paddle.stack([batch, best], -1))
        queries = queries + self.sample(image, queries, nn.functional.sigmoid(self.boxes(queries)))
        scores, index = paddle.topk(self.classes(queries).flatten(1), self.QUERIES)
        boxes = paddle.gather_nd(
            self.boxes(queries), paddle.stack([batch, index // self.CLASSES], -1)
        )
        return index % self.CLASSES, scores, boxes


class BeamDecoder(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embedding, self.projection = nn.Embedding(50, 16), nn.Linear(16, 50)
        self.cell = nn.GRUCell(16, 16)

    def forward(self, source, target):
        state = self.embedding(source).sum(1) + self.embedding(target).sum(1)
        decoder = nn.BeamSearchDecoder(self.cell, 0, 1, 3, self.embedding, self.projection)
        return nn.dynamic_decode(decoder, state, max_step_num=6)[0]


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
    "beam_decoder": (BeamDecoder, sentences()),
    "dense_detector": (DenseDetector, OPEN_SIZE),
    "densenet": (lambda: models.densenet121(num_classes=10), OPEN_SIZE),
    "googlenet": (
        lambda: models.googlenet(num_classes=10),
        images((2, 3, 224, 224), (1, 3, 224, 224)),
    ),
    "query_detector": (QueryDetector, OPEN_SIZE),
    "segmenter": (Segmenter, OPEN_SIZE),
    "shufflenet": (models.shufflenet_v2_x0_5, images((2, 3, 96, 96), (1, 3, 96, 96))),
    "squeezenet": (models.squeezenet1_1, OPEN_SIZE),
    "transformer": (Translator, sentences()),
}


def vary_constant_parameters(network):
    """Biases, scales and batch norm's statistics start as zeros or ones, which hide mistakes."""
    rng = np.random.default_rng(1)
    for parameter in network.parameters():
        values = parameter.numpy()
        if values.min() == values.max():
            parameter.set_value(values + 0.1 * rng.standard_normal(values.shape, np.float32))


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
