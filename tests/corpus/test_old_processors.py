"""OCR models pass on an emulated x86 without AVX, where one such instruction ends the process."""

import platform
import shutil
from pathlib import Path

import numpy as np
import pytest

from corpus_cases import Case
from project import COMMAND, require
from running import run_process

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="this build is not for x86-64"),
]


@pytest.mark.parametrize("model", ["ppocrv4_det", "ppocr_cls", "ppocrv4_rec"])
def test_on_a_core_2(model, tmp_path):
    qemu = require(Path(shutil.which("qemu-x86_64") or "/missing"), "qemu-user")
    case, output = Case(model), tmp_path / "output.npz"
    arguments = "run", case.folder, "--inputs", case.input_file, "--output", output
    run_process(qemu, "-cpu", "core2duo", COMMAND, *arguments)
    case.assert_matches(dict(np.load(output)))
