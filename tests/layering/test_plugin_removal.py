"""Removing a plugin's file removes its feature and nothing else."""

import itertools
import json
import shutil

import numpy as np
import pytest

from project import BUILD, corpus_model
from running import DIGITS_MODEL, DIGITS_SAMPLE, identity, run_process

NEGATE = """
%x = builtin.input {name = "x"} : f32[?,?,?,?]
%y = tensor.neg(%x) : f32[?,?,?,?]
builtin.output(%y) {name = "y"}
"""


class Install:
    """A copy of the build, moved elsewhere, without some plugins."""

    def __init__(self, folder, *removed):
        self.folder = folder
        shutil.copytree(BUILD / "bin", folder / "bin")
        shutil.copytree(BUILD / "lib", folder / "lib")
        for pattern in removed:
            files = list((folder / "lib/oarlock/plugins").glob(f"{pattern}.so"))
            assert files
            for file in files:
                file.unlink()

    def command(self, *arguments, status=0):
        return run_process(self.folder / "bin/oarlock", *arguments, status=status)

    def model(self, text):
        (self.folder / "model.oir").write_text(text)
        return self.folder / "model.oir"

    def run(self, model, *arguments):
        output = self.folder / "out.npy"
        self.command("run", model, "--input", DIGITS_SAMPLE, "--output", output, *arguments)
        return np.load(output)

    def error(self, model, *arguments):
        return self.command("run", model, "--input", DIGITS_SAMPLE, *arguments, status=1).stderr

    def reads_the_digits(self, *arguments):
        best = self.run(DIGITS_MODEL, *arguments)[0].argmax(axis=1)
        return [digit for digit, _ in itertools.groupby(best) if digit < 10] == [3, 1, 4, 1, 5, 9]

    def runs_tensor_operators(self):
        return np.array_equal(self.run(self.model(NEGATE)), -np.load(DIGITS_SAMPLE))


def test_without_plugins_the_core_knows_only_builtin(tmp_path):
    install = Install(tmp_path, "*")
    assert json.loads(install.command("plugins", "--json").stdout) == {"plugins": []}
    report = json.loads(install.command("inspect", install.model(NEGATE), "--json").stdout)
    assert report["unknown_operators"] == ["tensor.neg"]
    assert "cpu" in install.error(install.model(identity("f32[?,?,?,?]")))


@pytest.mark.parametrize(("removed", "other"), [("cpu", "reference"), ("reference", "cpu")])
def test_without_one_backend_the_other_works(tmp_path, removed, other):
    install = Install(tmp_path, removed)
    assert removed in install.error(install.model(NEGATE), "--device", removed)
    assert np.array_equal(
        install.run(install.model(NEGATE), "--device", other), -np.load(DIGITS_SAMPLE)
    )


def test_without_passes_models_still_run(tmp_path):
    assert Install(tmp_path, "passes").reads_the_digits()


def test_without_the_legacy_format_pir_still_loads(tmp_path):
    install = Install(tmp_path, "pdmodel")
    assert install.reads_the_digits()
    message = install.error(corpus_model("mtcnn_pnet") / "inference.pdmodel")
    assert "inference.pdmodel" in message and "format" in message


def test_without_the_pir_format_legacy_still_loads(tmp_path):
    install = Install(tmp_path, "pir_json")
    message = install.error(DIGITS_MODEL / "inference.json")
    assert "inference.json" in message and "format" in message
    install.command("bench", corpus_model("mtcnn_pnet"), "--shape", "1,3,12,12", "--runs", 1)


@pytest.mark.parametrize(
    ("removed", "word"),
    [("paddle", "paddle"), ("pdiparams", "pdiparams"), ("paddle_parameters", "parameter")],
)
def test_without_a_part_of_paddle_tensor_operators_still_run(tmp_path, removed, word):
    install = Install(tmp_path / "install", removed)
    assert word in install.error(DIGITS_MODEL).replace(str(tmp_path), "").lower()
    assert install.runs_tensor_operators()


def test_without_the_tensor_dialect_its_name_is_in_the_error(tmp_path):
    assert "tensor" in Install(tmp_path, "tensor").error(DIGITS_MODEL).replace(str(tmp_path), "")
