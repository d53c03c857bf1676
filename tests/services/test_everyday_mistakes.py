"""Paths as people type them, and downloads that are not yet a model."""

import bz2
import lzma
import shutil

import numpy as np
import pytest

import oarlock
from running import DIGITS_MODEL, DIGITS_SAMPLE, command


@pytest.fixture
def home(tmp_path):
    shutil.copytree(DIGITS_MODEL, tmp_path / "model")
    shutil.copy(DIGITS_SAMPLE, tmp_path / "image.npy")
    return tmp_path


def error_of(path):
    with pytest.raises(oarlock.Error) as caught:
        oarlock.Session(path)
    return str(caught.value)


@pytest.mark.parametrize("model", ["~/model//", "~/model/inference/", "~/model/inference.json/"])
def test_the_command_takes_a_tilde_and_a_trailing_slash(home, model):
    command("run", model, "--input", "image=~/image.npy", "--output=~/out.npy", env={"HOME": home})
    (want,) = oarlock.Session(DIGITS_MODEL).run([np.load(DIGITS_SAMPLE)]).values()
    assert np.array_equal(np.load(home / "out.npy"), want)


def test_a_model_one_folder_deeper_is_pointed_out(home):
    assert f"such as {home / 'model'}" in error_of(home)


@pytest.mark.parametrize("kind", ["tar", "gztar", "zip"])
def test_an_archive_that_is_still_packed_is_pointed_out(tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "model", kind, DIGITS_MODEL)
    for path in (tmp_path, tmp_path / "model"):
        assert f"unpack the archive {archive}" in error_of(path)


@pytest.mark.parametrize("name", ["model/inference.json", "model/inference.pdiparams", "image.npy"])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda _: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (lambda _: b"\n\n<!DOCTYPE html>\n<html></html>", "web page"),
        (lzma.compress, "archive"),
        (bz2.compress, "archive"),
    ],
)
def test_a_wrong_download_is_named(home, name, damage, cause):
    (home / name).write_bytes(damage((home / name).read_bytes()))
    message = command("run", "model", "--input", "image.npy", cwd=home, status=1).stderr
    assert name in message and cause in message
