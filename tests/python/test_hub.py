"""hf:// addresses, on a stand-in for the hub's client."""

import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import oarlock
from oarlock._hub import choose_graph, files_of_model
from running import DIGITS_MODEL, DIGITS_SAMPLE

FILES = ["config.json", "onnx/model.onnx", "onnx/model.onnx_data", "onnx/model_int8.onnx"]
PADDLE = ["inference.json", "inference.pdiparams"]


@pytest.mark.parametrize(
    ("files", "wanted", "downloads"),
    [
        (FILES, "", ["onnx/model.onnx", "onnx/model.onnx_data"]),
        (FILES, "onnx/model_int8.onnx", ["onnx/model_int8.onnx"]),
        (FILES + PADDLE, "", PADDLE),
        (FILES + PADDLE, "onnx", ["onnx/model.onnx", "onnx/model.onnx_data"]),
        (["a/m.pdiparams", "a/m.pdmodel", "b/m.pdmodel"], "a", ["a/m.pdiparams", "a/m.pdmodel"]),
    ],
)
def test_only_one_model_is_downloaded(files, wanted, downloads):
    assert files_of_model(files, choose_graph(files, wanted)) == downloads


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Serves the example model as me/digits at the revision v1, and caches it in `tmp_path`."""

    def list_repo_files(repo, revision):
        if (repo, revision) != ("me/digits", "v1") or client.is_offline:
            raise OSError("no answer")
        return ["a.onnx", "b/1.onnx", "b/2.onnx", *PADDLE]

    def snapshot_download(repo, revision, local_files_only):
        if not any(tmp_path.iterdir()):
            raise OSError("not cached")
        return tmp_path

    client = SimpleNamespace(
        is_offline=False,
        list_repo_files=list_repo_files,
        snapshot_download=snapshot_download,
        hf_hub_download=lambda repo, name, revision: shutil.copy(DIGITS_MODEL / name, tmp_path),
    )
    monkeypatch.setitem(sys.modules, "huggingface_hub", client)
    return client


def test_a_paddle_model_is_fetched_and_then_loads_offline(hub):
    inputs = [np.load(DIGITS_SAMPLE)]
    want = oarlock.Session(DIGITS_MODEL).run(inputs)
    np.testing.assert_equal(oarlock.Session("hf://me/digits@v1").run(inputs), want)
    hub.is_offline = True
    program = oarlock.load_program("hf://me/digits@v1/inference.json")
    np.testing.assert_equal(oarlock.Session(program).run(inputs), want)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("hf://digits", "expected hf://owner/repo"),
        ("hf://me/other", "no answer"),
        ("hf://me/digits@v1/b", "could mean any of b/1.onnx, b/2.onnx"),
        ("hf://me/digits@v1/absent.onnx", "no Paddle or ONNX model"),
    ],
)
def test_an_error_names_the_address(hub, address, message):
    with pytest.raises(oarlock.Error, match=f"{address}: .*{message}"):
        oarlock.Session(address)


def test_without_the_client_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(oarlock.Error, match=r"oarlock\[hub\]"):
        oarlock.Session("hf://me/digits")
