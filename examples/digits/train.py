"""Trains the digit-line reader with Paddle 3 and writes model/ and sample.npy beside this file.

The model is a small CTC recogniser, shaped like PaddleOCR's: lines are 32 pixels high and of any
width. It learns from digits that this script draws.
"""

from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import paddle
from paddle import nn
from PIL import Image, ImageDraw, ImageFont

HERE = Path(__file__).parent
HEIGHT = 32
BLANK = 10
STEPS = 700
DIGITS_PER_LINE = 4

random = np.random.default_rng(0)


def draw_line(digits: npt.NDArray[np.int32]) -> npt.NDArray[np.float32]:
    """A [1, height, width] image of the digits, each with its own size, tilt and place."""
    cell = 20
    line = Image.new("L", (cell * len(digits) + 8, HEIGHT))
    for index, digit in enumerate(digits):
        glyph = Image.new("L", (HEIGHT, HEIGHT))
        font = ImageFont.load_default(int(random.integers(22, 30)))
        ImageDraw.Draw(glyph).text((16, 16), str(digit), fill=255, font=font, anchor="mm")
        glyph = glyph.rotate(random.uniform(-15, 15), Image.Resampling.BILINEAR)
        right, down = random.integers(-2, 3, size=2)
        line.paste(255, (index * cell - 2 + int(right), int(down)), mask=glyph)
    pixels = np.asarray(line) / 255 + random.normal(0, 0.08, (HEIGHT, line.width))
    return np.asarray(pixels[None], dtype=np.float32)


def draw_batch(size: int) -> tuple[Any, Any]:
    labels = random.integers(0, 10, (size, DIGITS_PER_LINE), dtype=np.int32)
    return paddle.to_tensor(np.stack([draw_line(row) for row in labels])), paddle.to_tensor(labels)


def convolution(inputs: int, outputs: int, stride: Any, kernel: Any = 3, padding: Any = 1) -> Any:
    return nn.Sequential(
        nn.Conv2D(inputs, outputs, kernel, stride, padding, bias_attr=False),
        nn.BatchNorm2D(outputs),
        nn.Hardswish(),
    )


class Reader(nn.Layer):  # type: ignore[misc]
    """Gives [batch, width / 4, 11] probabilities: ten digits and CTC's blank."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            convolution(1, 8, stride=2),
            convolution(8, 16, stride=2),
            convolution(16, 24, stride=(2, 1)),
            convolution(24, 32, stride=1, kernel=(4, 3), padding=(0, 1)),
        )
        self.classifier = nn.Linear(32, BLANK + 1)

    def logits(self, image: Any) -> Any:
        return self.classifier(self.features(image).squeeze(2).transpose([0, 2, 1]))

    def forward(self, image: Any) -> Any:
        return nn.functional.softmax(self.logits(image))


def ctc_loss(reader: Reader, images: Any, labels: Any) -> Any:
    logits = reader.logits(images)
    batch, columns, _ = logits.shape
    return nn.functional.ctc_loss(
        logits.transpose([1, 0, 2]),
        labels,
        paddle.full([batch], columns, "int64"),
        paddle.full([batch], DIGITS_PER_LINE, "int64"),
        blank=BLANK,
    )


def main() -> None:
    paddle.seed(0)
    reader = Reader()
    rate = paddle.optimizer.lr.CosineAnnealingDecay(0.01, STEPS)
    optimizer = paddle.optimizer.Adam(rate, parameters=reader.parameters())
    for _ in range(STEPS):
        ctc_loss(reader, *draw_batch(32)).backward()
        optimizer.step()
        optimizer.clear_grad()
        rate.step()
    reader.eval()
    print(f"loss on new lines: {float(ctc_loss(reader, *draw_batch(500))):.4f}")

    image = paddle.static.InputSpec([None, 1, HEIGHT, None], "float32", "image")
    paddle.jit.save(reader, str(HERE / "model/inference"), input_spec=[image])
    (HERE / "model/inference.pdiparams.info").unlink(missing_ok=True)
    np.save(HERE / "sample.npy", draw_line(np.array([3, 1, 4, 1, 5, 9], np.int32))[None])


if __name__ == "__main__":
    main()
