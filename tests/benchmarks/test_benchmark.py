"""The benchmark's arithmetic and its output check. Nothing here is timed."""

import math
import shutil
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks import assets, eager, tables, turns
from benchmarks.comparison import Lead, lead_of
from benchmarks.publish import publish
from benchmarks.worker import Worker
from benchmarks.workloads import WORKLOADS
from corpus_cases import Case
from project import ROOT


def engine(*round_ms, peak_mib=50):
    return {
        "round_ms": round_ms,
        "first_result_ms": [10 * ms for ms in round_ms],
        "peak_mib": peak_mib,
    }


ENGINES = {
    "oarlock": engine(2, 2.5, 1.5, peak_mib=10),
    "onnxruntime": engine(8, 5, 4.8),
    "openvino": engine(4.5, 6, 3, peak_mib=40),
}
RESULTS = {
    "machine": {
        "cpu": "A <test> CPU",
        "cores": 2,
        "vectors": "AVX2",
        "fma_peak_gflops_per_core": 100,
        "versions": dict.fromkeys(ENGINES, "1.0"),
    },
    "avx2": False,
    "latency": [
        {"workload": "lcnet_doc_ori", "threads": 2, "engines": ENGINES},
        {
            "workload": "ppocrv4_det",
            "threads": 2,
            "engines": ENGINES | {"oarlock": engine(3, 4, 2)},
        },
    ],
    "load": {},
    "sizes": {},
    "programs": {
        "RapidOCR": {
            "oarlock": {"page_ms": 200, "first_page_ms": 800},
            "paddle": {"page_ms": 700, "first_page_ms": 2000},
        }
    },
    "failures": ["paddle gives a wrong result on ppocr_cls"],
}


def test_the_lead_is_over_the_closest_peer():
    assert lead_of(ENGINES) == Lead("openvino", ratio=2.25, low=2, high=2.4)
    assert lead_of(ENGINES, "peak_mib", more_is_better=True).peer == "onnxruntime"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [((2, 2, 2, 2, 1), (3, 3, 3, 3, 3)), ((2, 2, 2, 2, 2), (3, 3, 3, 3, 1.5))]
    + [((2, 2, 1, 1, 1), (3, 3, 3, 1.5, 1.5))],
)
def test_a_core_that_comes_between_two_turns_leaves_the_lead(ours, theirs):
    assert lead_of({"oarlock": engine(*ours), "openvino": engine(*theirs)}).ratio == 1.5


def turns_taken(workload, run_seconds, rounds):
    """The engine, inputs, waking seconds and timed seconds of each turn, the warm-up's first."""
    taken = []

    def process(name):
        return SimpleNamespace(call=lambda _, *turn: taken.append((name, *turn)) or run_seconds)

    names = ["oarlock", "paddle", "onnxruntime", "openvino"]
    results = turns.take_turns({name: process(name) for name in names}, workload, rounds)
    assert {len(result["round_ms"]) for result in results.values()} == {len(taken) // 4 - 1}
    return taken


@pytest.mark.parametrize(("run_seconds", "wakes"), [(0.01, True), (0.5, False)])
def test_oarlock_runs_next_to_its_closest_peers_and_on_their_terms(run_seconds, wakes):
    timed = turns_taken(WORKLOADS["ppocr_cls"], run_seconds, rounds=2)[4:]
    order = ["paddle", "onnxruntime", "oarlock", "openvino"]
    assert [turn[0] for turn in timed] == order + order[::-1]
    assert {waking > 0 for _, _, waking, _ in timed} == {wakes}


@pytest.mark.parametrize("name", ["det_stream", "rec_stream"])
def test_a_stream_is_timed_whole_and_warm_in_like_parts(name):
    shapes = WORKLOADS[name].shapes
    taken = turns_taken(WORKLOADS[name], 0.01, rounds=1)
    warm_up, *parts = [inputs for engine, inputs, _, _ in taken if engine == "openvino"]
    assert sum(parts, []) == warm_up and sorted(warm_up) == list(range(len(shapes)))
    assert {seconds for *_, seconds in taken} == {0}, "no part is repeated at once"
    sizes = [sum(math.prod(shapes[index]) for index in part) for part in parts]
    assert sizes == pytest.approx([np.mean(sizes)] * len(sizes), rel=0.05)


def test_waking_shows_an_engine_no_shape_that_is_about_to_be_timed(tmp_path):
    np.savez(tmp_path / "pool.npz", x=np.zeros(4))
    settings = dict.fromkeys(["graph", "parameters", "onnx", "threads", "fixed_shapes"])
    model = {"pool_file": tmp_path / "pool.npz", "shapes": [[1], [2], [3], [4]]}
    worker, seen = Worker("oarlock", [model | {"settings": settings}]), []
    worker.runners = [lambda feed: seen.append(feed["x"].size)]
    worker.turn([0, 1], 0, 0)
    worker.turn([2, 3], 1e-12, 0)
    assert seen == [1, 2, 2, 3, 4]


@pytest.mark.parametrize(("onednn_loss", "paddle"), [(1, 2), (1.1, 3)])
def test_eager_paddle_counts_in_its_faster_correct_way(monkeypatch, onednn_loss, paddle):
    def run_worker(name, variables):
        time, loss = (2, onednn_loss) if variables else (3 if name == "paddle" else 1, 1)
        return {"operators": {}, "steps": {"MLP": {"loss": loss, "microseconds": time}}}

    monkeypatch.setattr(eager, "run_worker", run_worker)
    assert f"| **{paddle}.00x** |" in tables.eager_section({"eager": eager.measure()})


def test_the_change_from_onnx_is_the_median_of_paired_ratios():
    ocr = {"paddle": engine(2, 4), "onnx": engine(3, 4), "ratios": [1.5, 0.99, 1.01]}
    section = tables.onnx_section({"onnx": {"ocr": {"ppocr_cls": ocr}}})
    assert "| 3.00 | 3.50 | +1.0% | -1.0% to +50.0% |" in section


def test_publishing_rewrites_the_figures_and_keeps_the_rest(tmp_path):
    (tmp_path / "docs").mkdir()
    page = shutil.copy(ROOT / "docs/performance.md", tmp_path / "docs/performance.md")
    readme = shutil.copy(ROOT / "README.md", tmp_path / "README.md")
    headings = [line for line in page.read_text().splitlines() if line.startswith("#")]
    publish(RESULTS, tmp_path)
    text = page.read_text()
    assert "| 2.00 | 5.00 | 4.50 | **2.25x** | 2.00 to 2.40 | 1.25x | 78% |" in text
    assert "| 10.0 | 50.0 | 40.0 | **4.00x** |" in text
    assert "| RapidOCR | a page, ms | 200 | 700 | **3.50x** |" in text
    assert RESULTS["failures"][0] in text
    assert [line for line in text.splitlines() if line.startswith("#")] == headings
    assert "2.25x" in ElementTree.parse(page.with_suffix(".svg")).getroot().itertext()
    assert "1.50x to 2.25x as fast, over 2 workloads" in readme.read_text()
    assert "takes 3.00 ms a run" in readme.read_text()
    assert "reads a page in 200 ms, and on Paddle in 700." in readme.read_text()
    publish(RESULTS, tmp_path)
    assert page.read_text() == text


@pytest.mark.parametrize(("factor", "accepted"), [(1, True), (1.01, False)])
def test_a_wrong_output_is_not_accepted(tmp_path, factor, accepted):
    (output,) = Case("ppocr_cls").outputs.values()
    got, want = tmp_path / "got.npz", tmp_path / "want.npz"
    np.savez(got, output * np.float32(factor))
    np.savez(want, output)
    assert assets.outputs_match(WORKLOADS["ppocr_cls"], got, want) == accepted
