"""Generated projects against Paddle's outputs. `--full` takes in the whole corpus."""

import platform
import shutil

import pytest
from generated_project import SANITIZERS, Project, shapes_of

import oarlock
from corpus_cases import MODELS, Case

QUICK = ["ppocr_cls", "ppocrv4_rec", "mobilenet_v2_pir", "bert_encoder_pir", "while_if_pir"]
# They cut their outputs where the decoder stops.
DEPEND_ON_DATA = ["slanet_legacy", "slanet_pir"]
OTHERS = [model for model in MODELS if model not in QUICK + DEPEND_ON_DATA]
only_on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host")


def generate(folder, model):
    """A project with a variant for each of the model's cases."""
    cases = [Case(model, index) for index in range(2)]
    shapes = shapes_of(*(case.inputs for case in cases))
    return Project(folder, model).generate(cases[0].folder, shapes=shapes), cases


def check(project, cases, **options):
    for case in cases:
        case.assert_matches(project.run(case.inputs, list(case.outputs), **options))
    report = project.program("self_test", **options).stdout
    assert report.count(": ok\n") == sum(len(case.outputs) for case in cases)


@pytest.mark.parametrize(
    "model", [*QUICK, *(pytest.param(model, marks=pytest.mark.slow) for model in OTHERS)]
)
def test_a_generated_model_gives_paddles_outputs(tmp_path, model):
    project, cases = generate(tmp_path, model)
    check(project.build(), cases)
    project.check_contract()
    shutil.rmtree(tmp_path)  # Each holds the weights several times.


def test_a_generated_model_is_clean_under_sanitizers(tmp_path):
    project, cases = generate(tmp_path, "while_if_pir")
    check(
        project.build("-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=", flags=SANITIZERS),
        cases,
    )


@pytest.mark.parametrize("model", DEPEND_ON_DATA)
def test_a_shape_that_depends_on_data_is_refused(tmp_path, model):
    with pytest.raises(oarlock.Error, match="through which a shape depends on data"):
        generate(tmp_path, model)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@only_on_x86
def test_one_set_of_weights_suits_every_instruction_set(tmp_path):
    project, cases = generate(tmp_path, "ppocr_cls")
    project.build(isas="baseline;avx2;avx512")
    for isa in ["baseline", "avx2", "avx512"]:
        check(project, cases, env={"OARLOCK_MAX_ISA": isa})


@pytest.mark.slow
@only_on_x86
def test_a_model_built_for_aarch64_passes_under_qemu(tmp_path):
    project, cases = generate(tmp_path, "ppocr_cls")
    project.emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
    target = {
        "SYSTEM_NAME": "Linux",
        "SYSTEM_PROCESSOR": "aarch64",
        "CXX_COMPILER": "aarch64-linux-gnu-g++",
    }
    check(
        project.build(*(f"-DCMAKE_{key}={value}" for key, value in target.items()), isas=None),
        cases,
    )


@pytest.mark.slow
def test_a_model_builds_with_clang(tmp_path):
    if not shutil.which("clang++-19"):
        pytest.skip("clang++-19 is missing")
    project, cases = generate(tmp_path, "while_if_pir")
    check(project.build("-DCMAKE_CXX_COMPILER=clang++-19"), cases)
