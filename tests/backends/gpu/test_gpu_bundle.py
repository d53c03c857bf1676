"""The bundle, moved elsewhere and run on the emulated device with Python 3.12."""

import json
import shutil
import textwrap

import pytest

from project import ROOT, require
from running import run_process
from scripts.gpu_bundle import operators
from scripts.gpu_bundle.report import Report

PYTHON = ROOT / "build/envs/gpu-bundle/bin/python"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    require(PYTHON, "the bundle's Python, which ./dev gpu-bundle installs,")
    made = require(ROOT / "build/gpu-bundle", "the bundle, which ./dev gpu-bundle makes,")
    return shutil.copytree(made, tmp_path_factory.mktemp("moved") / "a bundle", symlinks=True)


def run_stage(bundle, *arguments, status=0):
    return run_process(bundle / "run", *arguments, env={"PYTHON": PYTHON}, status=status, cwd="/")


@pytest.mark.slow
@pytest.mark.parametrize("stage, least", [("operators", 2), ("corpus", 5), ("benchmark", 6)])
def test_a_stage_passes(bundle, tmp_path, stage, least):
    output = tmp_path / "results.json"
    run_stage(bundle, stage, "--device", "emulated", "--quick", "--output", output)
    outcomes = [check["outcome"] for check in json.loads(output.read_text())["checks"]]
    assert outcomes.count("passed") >= least and "FAILED" not in outcomes


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["sharing", "sanitizer"])
def test_a_stage_that_cannot_run_does_not_pass(bundle, stage):
    assert (
        "0 passed, 0 failed, 2 not run"
        in run_stage(bundle, stage, "--device", "emulated", status=1).stdout
    )


@pytest.mark.slow
def test_a_wrong_result_fails_the_corpus_stage(bundle):
    manifest = bundle / "corpus/mtcnn_pnet/manifest.json"
    right = manifest.read_text()
    manifest.write_text(right.replace('"atol": ', '"atol": -1, "was": '))
    result = run_stage(bundle, "corpus", "--device", "emulated", "--only", "mtcnn_pnet", status=1)
    manifest.write_text(right)
    assert "FAILED" in result.stdout and "of case 0 is off by" in result.stdout


def run_in_bundle(bundle, code, *arguments):
    libraries = f"{bundle}/lib:{PYTHON.parents[1]}/lib"
    environment = {"PYTHONPATH": bundle / "python", "LD_LIBRARY_PATH": libraries}
    run_process(PYTHON, "-c", textwrap.dedent(code), *arguments, env=environment, cwd=bundle)


@pytest.mark.slow
def test_the_baseline_gives_paddles_results_on_other_networks_too(bundle):
    code = """
        import sys
        from scripts.gpu_bundle.models import check_baseline, materialized
        for name in sys.argv[1:]:
            with materialized(name) as model:
                check_baseline(name, model, "cpu")
    """
    models = [
        "bert_encoder_legacy",
        "lcnet_doc_ori",
        "mobilenet_v2_pir",
        "ppocrv3_det",
        "ppocrv3_rec",
    ]
    run_in_bundle(bundle, code, *models)


@pytest.mark.slow
def test_the_baseline_never_reads_the_device_from_the_host(bundle):
    # Nor may a CUDA graph. Tensors on "meta" have no elements, and do not mix with the host's.
    code = """
        import torch
        from benchmarks.gpu.measure import WORKLOADS, torch_network
        from scripts.gpu_bundle.models import materialized
        for name, shape in {(workload.model, workload.shape) for workload in WORKLOADS}:
            with materialized(name) as model:
                network = torch_network(model, "meta", channels_last=True)
            assert network(torch.empty(shape, device="meta"))[0].is_meta
    """
    run_in_bundle(bundle, code)


@pytest.mark.parametrize(
    "on_planted, on_kernels, outcome",
    [
        ("exit 0", "exit 0", "not run"),
        ("echo Device not supported; exit 1", "exit 0", "not run"),
        ("echo Invalid __global__ write; exit 1", "exit 0", "passed"),
        ("echo Invalid __global__ write; exit 1", "exit 1", "FAILED"),
    ],
)
def test_compute_sanitizer_counts_only_if_it_catches_the_planted_fault(
    tmp_path, monkeypatch, on_planted, on_kernels, outcome
):
    stand_in = tmp_path / "compute-sanitizer"
    stand_in.write_text(
        f'#!/bin/sh\ncase "$*" in *planted*) {on_planted};; *) {on_kernels};; esac\n'
    )
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    report = Report("cuda", only="memcheck")
    operators.sanitizer(report)
    assert [check["outcome"] for check in report.checks] == [outcome]
