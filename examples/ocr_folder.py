"""Reads the text of a folder of images with PP-OCR models, on Ray, and writes it as Parquet.

A cluster that Ray starts here asks cloud metadata addresses where it runs: see docs/services.md.
"""

import argparse
import itertools
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt
import ray

import oarlock
import oarlock.ray

Image = npt.NDArray[Any]

IMAGE_ENDINGS = ["png", "jpg", "jpeg", "bmp", "tif", "tiff", "webp"]
# The detector's training settings.
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
LONGEST_SIDE, STRIDE, TEXT_THRESHOLD, UNSHRINK_RATIO = 960, 32, 0.3, 1.6
SMALLEST_SIDE = 3
LINE_HEIGHT = 48


def as_batch(image: Image) -> Image:
    return image.astype(np.float32).transpose(2, 0, 1)[np.newaxis]


class PageReader(oarlock.ray.Predictor):
    """Finds upright lines of text, and reads each at its own width."""

    def __init__(
        self, detector: oarlock.Program, recognizer: oarlock.Program, characters: list[str]
    ) -> None:
        super().__init__(detector)
        self.recognizer = oarlock.Session(recognizer, threads=self.session.threads)
        self.alphabet = ["", *characters, " "]
        classes = self.recognizer.outputs[0].shape[-1]
        if classes not in (None, len(self.alphabet)):
            raise ValueError(f"the recognizer's {classes} classes do not fit these characters")

    def consumed_columns(self) -> Collection[str]:
        return ["bytes"]

    def blank(self) -> Mapping[str, Any]:
        return {"text": ""}

    def predict(self, row: Mapping[str, Any]) -> Mapping[str, Any]:
        encoded = np.frombuffer(row["bytes"], np.uint8)
        page = cv2.imdecode(encoded, cv2.IMREAD_COLOR) if encoded.size else None
        if page is None:
            raise ValueError("the file is not an image, or is damaged")
        return {"text": "\n".join(filter(None, map(self.read_line, self.find_lines(page))))}

    def find_lines(self, page: Image) -> Iterator[Image]:
        size = np.array(page.shape[1::-1])
        scaled = np.ceil(size * min(1, LONGEST_SIDE / size.max()) / STRIDE).astype(int) * STRIDE
        pixels = (cv2.resize(page, scaled.tolist()) / 255 - MEAN) / DEVIATION
        (heat,) = self.session.run([as_batch(pixels)]).values()
        boxes = cv2.connectedComponentsWithStats((heat[0, 0] > TEXT_THRESHOLD).astype(np.uint8))[2]
        # The first box is the background.
        for x, y, width, height, _ in sorted(boxes[1:].tolist(), key=lambda box: box[1]):
            if min(width, height) < SMALLEST_SIDE:
                continue
            # The detector marks a shrunken core of each line.
            margin = UNSHRINK_RATIO * width * height / (2 * (width + height))
            corners = np.array(
                [[x - margin, y - margin], [x + width + margin, y + height + margin]]
            )
            (left, top), (right, bottom) = (corners * size / scaled).clip(0).astype(int)
            yield page[top : bottom + 1, left : right + 1]

    def read_line(self, line: Image) -> str:
        width = max(LINE_HEIGHT, round(LINE_HEIGHT * line.shape[1] / line.shape[0]))
        pixels = cv2.resize(line, (width, LINE_HEIGHT)) / 127.5 - 1
        (scores,) = self.recognizer.run([as_batch(pixels)]).values()
        return "".join(self.alphabet[best] for best, _ in itertools.groupby(scores[0].argmax(1)))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", help="a folder or a bucket's address, which every node can read")
    parser.add_argument("out", help="a new folder for the columns path, text and error")
    parser.add_argument("--detector", required=True, help="such as ch_PP-OCRv4_det_infer")
    parser.add_argument("--recognizer", required=True, help="such as ch_PP-OCRv4_rec_infer")
    parser.add_argument("--characters", required=True, type=Path, help="one on each line")
    parser.add_argument("--address", help="of a Ray cluster; by default one starts here")
    parser.add_argument("--workers", type=int, help="by default, as many as fit")
    parser.add_argument("--cpus-per-worker", type=int, default=1)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    models = [oarlock.load_program(path) for path in (arguments.detector, arguments.recognizer)]
    characters = arguments.characters.read_text("utf-8-sig").splitlines()
    ray.init(arguments.address)
    files = ray.data.read_binary_files(
        arguments.images, include_paths=True, file_extensions=IMAGE_ENDINGS
    )
    pages = files.map_batches(
        PageReader,
        fn_constructor_args=[*models, characters],
        compute=ray.data.ActorPoolStrategy(size=arguments.workers),
        num_cpus=arguments.cpus_per_worker,
        batch_size=4,
    )
    # Ray Data shows the progress. Adding to an earlier job's folder would repeat its rows.
    pages.write_parquet(arguments.out, mode=ray.data.SaveMode.ERROR)


if __name__ == "__main__":
    main()
