"""Threaded work under ThreadSanitizer, in build/thread, which `./dev test --full` makes."""

import functools
import os
import platform
import re
import sys

import pytest

from corpus_cases import Case
from project import OTHER_BUILD, ROOT, require
from running import run_process

pytestmark = [pytest.mark.slow, OTHER_BUILD]

TREE = ROOT / "build/thread"
REPORTED = 66
OPTIONS = {"TSAN_OPTIONS": f"halt_on_error=1:exitcode={REPORTED}"}

# Each with its case of the least work.
MODELS = {
    "bert_encoder_pir": 1,
    "bilstm_pir": 0,
    "lcnet_textline_ori": 0,
    "mobilenet_v3_large_pir": 0,
    "mtcnn_onet": 0,
    "picodet_layout": 0,
    "ppocr_cls_slim": 0,
    "ppocrv4_det": 1,
    "ppocrv4_rec": 1,
    "ppocrv5_server_det": 1,
    "resnet50_pir": 0,
    "slanet_pir": 0,
    "uvdoc": 1,
    "while_if_pir": 1,
}


@pytest.fixture(autouse=True)
def require_tree():
    require(TREE / "tests/bin/threads_test", "the build with ThreadSanitizer")


def sanitized(*command, status=0, env=None):
    return run_process(*command, status=status, env=OPTIONS | (env or {}), cwd=ROOT)


@functools.cache
def preloaded_runtime():
    name = f"libclang_rt.tsan-{platform.machine()}.so"
    return run_process("clang++-19", f"-print-file-name={name}").stdout.strip()


def python(*arguments, status=0):
    folders = [TREE / "python", ROOT / "tests", ROOT / "tests/backends/cpu"]
    env = {
        "LD_PRELOAD": preloaded_runtime(),
        "OARLOCK_BUILD": TREE,
        "PYTHONPATH": os.pathsep.join(map(str, folders)),
        "OPENBLAS_NUM_THREADS": 1,
    }
    return sanitized(sys.executable, *arguments, status=status, env=env)


def job(*arguments, status=0):
    return python(ROOT / "tests/threads/racing_jobs.py", *arguments, status=status)


def racing_stacks(report):
    assert "ThreadSanitizer: data race" in report
    return re.findall(r"(?:[Ww]rite|[Rr]ead) of size \d+ .*\n((?: +#.*\n)+)", report)


# "own" is the runtime's own threads. See worst_schedule.cpp for the other.
@pytest.mark.parametrize("schedule", ["own", "worst"])
@pytest.mark.parametrize(
    ("operator", "kernel"), [("racy.tasks", "CopyInTasks"), ("racy.runs", "CopyThroughBuffer")]
)
def test_a_planted_race_is_caught_and_its_mended_twin_passes(operator, kernel, schedule):
    job("planted", operator, "false", schedule)
    report = job("planted", operator, "true", schedule, status=REPORTED).stderr
    assert [kernel in stack for stack in racing_stacks(report)] == [True, True]


def test_a_race_planted_in_the_real_vector_loops_is_caught():
    report = job("kernels_that_share_scratch", status=REPORTED).stderr
    assert ["backends/cpu/micro/" in stack for stack in racing_stacks(report)] == [True, True]


def test_sessions_plugins_and_tensors():
    assert "SUCCESS" in sanitized(TREE / "tests/bin/threads_test").stdout


def test_the_python_package():
    # The sanitizer stops checking in a child that a threaded process has forked, and this build has
    # no oarlock.ir.
    chosen = "not child and not python_pass"
    python("-m", "pytest", "tests/python/test_threads_and_fork.py", "-k", chosen)


def test_every_cpu_kernel():
    job("kernels")


@pytest.mark.parametrize("schedule", ["own", "worst"])
@pytest.mark.parametrize("model", MODELS)
def test_a_model(model, schedule):
    Case(model)  # Skips without the corpus.
    job("corpus", model, MODELS[model], schedule)
