"""The benchmark's arithmetic and its output check. Nothing here is timed."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks import assets, tables
from benchmarks.publish import publish
from benchmarks.workloads import WORKLOADS
from corpus_cases import Case
from project import ROOT


def engine(*round_ms, peak_mib=50):
    return {
        "round_ms": round_ms,
        "first_result_ms": [90, 10 * round_ms[0], 1],
        "peak_mib": peak_mib,
    }


ENGINES = {
    "oarlock": engine(2, 2.5, peak_mib=10),
    "onnxruntime": engine(8, 5),
    "openvino": engine(4.5, 6, peak_mib=40),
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
    "latency": [{"workload": "lcnet_doc_ori", "threads": 2, "engines": ENGINES}],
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


def test_the_lead_is_over_the_best_peer():
    assert tables.lead_of(ENGINES) == tables.Lead("openvino", ratio=2.25, low=2, high=2.25)


def test_the_change_from_onnx_is_the_median_of_paired_ratios():
    ocr = {"paddle": engine(2, 4), "onnx": engine(3, 4), "ratios": [1.5, 0.99, 1.01]}
    section = tables.onnx_section({"onnx": {"ocr": {"ppocr_cls": ocr}}})
    assert "| 2.00 | 3.00 | +1.0% | -1.0% to +50.0% |" in section


def test_publishing_rewrites_the_figures_and_keeps_the_rest(tmp_path):
    page = tmp_path / "performance.md"
    shutil.copy(ROOT / "docs/performance.md", page)
    headings = [line for line in page.read_text().splitlines() if line.startswith("#")]
    publish(RESULTS, tmp_path)
    text = page.read_text()
    assert "| 2.00 | 5.00 | 4.50 | **2.25x** | 2.00 to 2.25 | 1.25x | 78% |" in text
    assert "| 10.0 | 50.0 | 40.0 | **4.00x** |" in text
    assert "| RapidOCR | a page, ms | 200 | 700 | **3.50x** |" in text
    assert RESULTS["failures"][0] in text
    assert [line for line in text.splitlines() if line.startswith("#")] == headings
    assert "2.25x" in ElementTree.parse(tmp_path / "performance.svg").getroot().itertext()
    publish(RESULTS, tmp_path)
    assert page.read_text() == text


@pytest.mark.parametrize(("factor", "accepted"), [(1, True), (1.01, False)])
def test_a_wrong_output_is_not_accepted(tmp_path, factor, accepted):
    (output,) = Case("ppocr_cls").outputs.values()
    got, want = tmp_path / "got.npz", tmp_path / "want.npz"
    np.savez(got, output * np.float32(factor))
    np.savez(want, output)
    assert assets.outputs_match(WORKLOADS["ppocr_cls"], got, want) == accepted
