"""A user's script, which knows nothing of oarlock: reader PROGRAM FOLDER THREADS REPEATS."""

import json
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

# Gives the text, score and box of each line of an image.
Reader = Callable[[str], Iterable[tuple[str, float, Any]]]


def rapidocr(folder: Path, threads: int) -> Reader:
    from rapidocr import EngineType, ModelType, OCRVersion, RapidOCR

    settings: dict[str, object] = {"Rec.rec_keys_path": str(folder / "characters.txt")}
    for stage, model in [("Det", "ppocrv4_det"), ("Cls", "ppocr_cls"), ("Rec", "ppocrv4_rec")]:
        settings |= {
            f"{stage}.engine_type": EngineType.PADDLE,
            f"{stage}.ocr_version": OCRVersion.PPOCRV4,
            f"{stage}.model_type": ModelType.MOBILE,
            f"{stage}.model_dir": str(folder / model),
            f"{stage}.cpu_math_library_num_threads": threads,
        }
    engine = RapidOCR(params=settings)

    def read(image: str) -> Iterable[tuple[str, float, Any]]:
        result = engine(image)
        return zip(result.txts, result.scores, result.boxes)

    return read


def paddleocr(folder: Path, threads: int) -> Reader:
    from paddleocr import PaddleOCR

    engine = PaddleOCR(
        text_detection_model_name="PP-OCRv4_mobile_det",
        text_detection_model_dir=str(folder / "ppocrv4_det"),
        textline_orientation_model_name="PP-LCNet_x0_25_textline_ori",
        textline_orientation_model_dir=str(folder / "lcnet_textline_ori"),
        # In a batch, PaddleX 3.7 turns every line as it turns the first.
        textline_orientation_batch_size=1,
        text_recognition_model_name="PP-OCRv4_mobile_rec",
        text_recognition_model_dir=str(folder / "ppocrv4_rec"),
        use_doc_orientation_classify=False,
        use_doc_unwarping=False,
        cpu_threads=threads,
    )

    def read(image: str) -> Iterable[tuple[str, float, Any]]:
        [result] = engine.predict(image)
        return zip(result["rec_texts"], result["rec_scores"], result["rec_polys"])

    return read


def refuse_network(event: str, arguments: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError(f"the program tried to use the network: {arguments}")


def main(program: str, folder: str, threads: str, repeats: str) -> None:
    sys.addaudithook(refuse_network)
    times = [time.perf_counter()]
    read = {"rapidocr": rapidocr, "paddleocr": paddleocr}[program](Path(folder), int(threads))
    for _ in range(1 + int(repeats)):
        lines = list(read(f"{folder}/page.png"))
        times.append(time.perf_counter())
    first, *later = (1e3 * (end - start) for start, end in zip(times, times[1:]))
    report = {
        "texts": [text for text, _, _ in lines],
        "scores": [float(score) for _, score, _ in lines],
        "boxes": [box.tolist() for _, _, box in lines],
        "first_page_ms": first,
        "page_ms": later,
        "paddle": sys.modules["paddle"].__spec__.origin,  # type: ignore[union-attr]
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
