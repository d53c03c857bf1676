"""What is measured: models of the corpus, their input shapes, and the leads to aim for."""

import random
from dataclasses import dataclass

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Workload:
    name: str
    model: str
    # A stream has several. All inputs of a model share the shape. Without any: the corpus's.
    shapes: tuple[Shape, ...]
    target: float = 1  # Times the best peer's speed.
    gflop: float | None = None  # Of direct convolutions and matrix products, for one run.
    mobile: bool = True

    @property
    def input_text(self) -> str:
        if len(self.shapes) > 1:
            return f"{len(self.shapes)} sizes"
        return "x".join(map(str, self.shapes[0]))

    def is_start_up_case(self, threads: int) -> bool:
        return self.mobile and len(self.shapes) == 1 and threads == 2


def fixed(model: str, shape: Shape, target: float, gflop: float, mobile: bool = True) -> Workload:
    return Workload(model, model, (shape,), target, gflop, mobile)


def some_of(shapes: list[Shape], count: int) -> tuple[Shape, ...]:
    return tuple(random.Random(0).sample(shapes, count))


SIDES = range(320, 897, 32)
PAGES = some_of([(1, 3, height, width) for height in SIDES for width in SIDES], 30)
LINES = some_of([(1, 3, 48, width) for width in range(64, 865, 8)], 100)

WORKLOADS = {
    workload.name: workload
    for workload in [
        fixed("ppocrv4_det", (1, 3, 640, 640), 2, 4.60),
        fixed("ppocrv5_mobile_det", (1, 3, 640, 640), 1.5, 4.60),
        fixed("ppocrv4_rec", (1, 3, 48, 320), 1.25, 1.41),
        fixed("ppocrv5_mobile_rec", (6, 3, 48, 320), 1.2, 9.11),
        fixed("ppocr_cls", (1, 3, 48, 192), 2, 0.033),
        fixed("lcnet_doc_ori", (1, 3, 224, 224), 1.25, 0.31),
        fixed("mobilenet_v3_large_legacy", (1, 3, 224, 224), 1.5, 0.43),
        fixed("ppocrv5_server_det", (1, 3, 640, 640), 1.5, 210, mobile=False),
        fixed("resnet50_legacy", (1, 3, 224, 224), 1.2, 8.18, mobile=False),
        fixed("bert_encoder_legacy", (1, 128), 1.4, 1.28, mobile=False),
        Workload("det_stream", "ppocrv4_det", PAGES, 2),
        Workload("rec_stream", "ppocrv4_rec", LINES, 1.5),
    ]
}
