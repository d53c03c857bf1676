"""oarlock.ray and its example, on a cluster of this machine that talks to nothing else."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import oarlock
from benchmarks.ocr import folders, page
from project import ROOT, corpus_model, require
from running import DIGITS_MODEL, python, run_process

PYTHON = ROOT / "build/envs/ray/bin/python"
JOBS = Path(__file__).with_name("ray_jobs.py")


@pytest.fixture(scope="module")
def cluster():
    require(PYTHON, "Ray's environment")
    # pytest's folders are too deep for the paths of Ray's sockets.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Without this file Ray asks the clouds' metadata servers, even with its statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        env = {
            "HOME": home,
            "LD_PRELOAD": "",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, keeps Ray on loopback.
        }
        with subprocess.Popen(
            [PYTHON, JOBS, "serve_a_cluster", home],
            env=os.environ | env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            address = server.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield SimpleNamespace(
                address=address,
                run=lambda *arguments, **more: run_process(PYTHON, *arguments, env=env, **more),
            )


def test_without_ray_the_import_names_the_extra():
    code = "import sys; sys.modules['ray'] = None; import oarlock.ray"
    assert "pip install oarlock[ray]" in python(code, status=1).stderr


@pytest.mark.slow
def test_a_killed_worker_loses_and_repeats_no_row(cluster, tmp_path):
    random = np.random.default_rng(0)
    images = [random.random((1, 32, 16 + 8 * i), np.float32) for i in range(40)]
    # One bad row among good ones, and a whole block of them.
    bad = {3, *range(30, 35)}
    for index in bad:
        images[index] = images[index][:, :8]
    np.savez(tmp_path / "images.npz", **{str(i): image for i, image in enumerate(images)})
    fatal = 13
    arguments = cluster.address, DIGITS_MODEL, tmp_path / "images.npz", tmp_path, fatal
    cluster.run(JOBS, "predict_with_a_kill", *arguments)

    attempts = np.loadtxt(tmp_path / "attempts", np.int64)
    assert len(set(attempts[attempts[:, 0] == fatal, 1])) == 2, "another worker took the row over"
    assert len(np.unique(attempts[:, 1:3], axis=0)) == 2, "each worker had one session"
    assert set(attempts[:, 3]) == {3}, "on as many threads as it was given CPUs"

    rows = sorted(json.loads((tmp_path / "rows.json").read_text()), key=lambda row: row["id"])
    assert [row["id"] for row in rows] == list(range(len(images)))
    session = oarlock.Session(DIGITS_MODEL)
    for row, image in zip(rows, images):
        output = row[session.outputs[0].name]
        if row["id"] in bad:
            assert "conv" in row["error"] and np.size(output) == 0
        else:
            (want,) = session.run([image[np.newaxis]]).values()
            assert row["error"] == "" and np.array_equal(output, want[0])


@pytest.mark.slow
def test_the_example_reads_a_folder_and_reports_bad_images(cluster, tmp_path):
    models = "--detector", corpus_model("ppocrv4_det"), "--recognizer", corpus_model("ppocrv4_rec")
    (characters := tmp_path / "characters.txt").write_text(folders.characters(), "utf-8")
    (images := tmp_path / "images").mkdir()
    cluster.run(page.__file__, images / "page.png")
    shutil.copy(images / "page.png", images / "Copy.PNG")
    (images / "cut.png").write_bytes((images / "page.png").read_bytes()[:2000])
    (images / "empty.jpg").touch()
    (images / "notes.txt").write_text("no image")
    example = [ROOT / "examples/ocr_folder.py", images, out := tmp_path / "out", *models]
    example += ["--characters", characters, "--address", cluster.address, "--workers", 2]
    shown = cluster.run(*example)
    assert re.search(r"\b4/4\b", shown.stdout + shown.stderr), "it shows its progress"

    rows = json.loads(cluster.run(JOBS, "read_table", out).stdout)
    rows.sort(key=lambda row: row["path"])
    names = [Path(row["path"]).name for row in rows]
    assert names == ["Copy.PNG", "cut.png", "empty.jpg", "page.png"]
    copy, *bad, good = rows
    assert all("not an image" in row["error"] and row["text"] == "" for row in bad)
    assert (copy["text"], copy["error"], good["error"]) == (good["text"], "", "")
    # The example does not turn lines over, and the model drops some spaces and stops.
    read = ["".join(filter(str.isalnum, line)) for line in good["text"].splitlines()]
    for index, line in enumerate(page.LINES):
        assert ("".join(filter(str.isalnum, line)) in read) != (index in page.UPSIDE_DOWN), read
    assert "already exists" in cluster.run(*example, status=1).stderr
