"""RapidOCR and PaddleOCR, unmodified and without Paddle, read what they read on Paddle."""

import numpy as np
import pytest

from benchmarks.ocr import page, programs
from project import COMMAND, corpus_model, paddle_python, require
from running import run_process

pytestmark = pytest.mark.slow
PYTHON = programs.ENVIRONMENT / "bin/python"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    corpus_model("ppocrv4_rec")
    paddle_python("3.2.2")
    require(PYTHON, "the OCR programs' environment")
    folder = tmp_path_factory.mktemp("ocr")
    programs.prepare(folder)
    return folder


def letters_and_digits(text):
    return "".join(filter(str.isalnum, text))


def test_their_environment_has_no_paddle(folder):
    assert "No module named 'paddle'" in run_process(PYTHON, "-c", "import paddle", status=1).stderr


@pytest.mark.parametrize("program", programs.PROGRAMS)
def test_a_program_reads_the_page_as_on_paddle(program, folder):
    want = programs.read_page(program, "paddle", folder)
    got = programs.read_page(program, "oarlock", folder, oarlock=COMMAND)
    assert "site-packages/paddle/" in want["paddle"] and got["paddle"] == "oarlock.compat"

    assert got["texts"] == want["texts"]
    assert got["boxes"] == want["boxes"]
    np.testing.assert_allclose(got["scores"], want["scores"], atol=1e-3)
    # The two agree on the page's own text. On either, the model drops some spaces and stops.
    assert list(map(letters_and_digits, got["texts"])) == list(map(letters_and_digits, page.LINES))
