"""oarlock shares a process with libraries that bring their own protobuf, TBB or OpenMP."""

import sys

import numpy as np
import pytest

import oarlock
from project import BUILD, ROOT, require
from running import DIGITS_MODEL, DIGITS_SAMPLE, run_process, tool
from wheels import wheel_of

pytestmark = pytest.mark.slow

# Each library's environment, and a job that uses its threads or its protobuf.
LIBRARIES = {
    "torch": (
        "build/envs/torch",
        "x = torch.ones(256, 256); assert (x @ x).sum() == 256**3",
    ),
    "onnxruntime": (
        ".venv",
        "session = onnxruntime.InferenceSession(f'{folder}/model.onnx')\n"
        "assert np.allclose(session.run(None, {'image': image})[0], want, atol=1e-4)",
    ),
    "paddle": (
        "build/envs/paddle-3.3.1",
        "got = paddle.jit.load(f'{folder}/model')(paddle.to_tensor(image))\n"
        "assert np.allclose(got.numpy(), want, atol=1e-4)",
    ),
    "openvino": (
        "build/envs/peers",
        "got = openvino.Core().compile_model(f'{folder}/model.onnx', 'CPU')(image)[0]\n"
        "assert got.argmax(2).tolist() == want.argmax(2).tolist()",
    ),
    "cv2": (
        "build/envs/ocr-programs",
        "assert (cv2.resize(np.ones((999, 999), np.uint8), (2000, 2000)) == 1).all()",
    ),
    "google.protobuf.struct_pb2": (
        ".venv",
        "Value = google.protobuf.struct_pb2.Value\n"
        "assert Value.FromString(Value(number_value=2).SerializeToString()).number_value == 2",
    ),
}

# OpenVINO and ONNX Runtime report their use unless told not to.
NO_TELEMETRY = {"CI": "true", "ORT_DISABLE_TELEMETRY": "1"}

SCRIPT = """
import sys
import numpy as np

folder, sample, *order = sys.argv[1:]
image, want = np.load(sample), np.load(f"{{folder}}/want.npy")

def use_oarlock():
    import oarlock
    for suffix, device in [(".json", "cpu"), (".pdmodel", "cpu"), (".onnx", "{device}")]:
        session = oarlock.Session(f"{{folder}}/model{{suffix}}", device, threads=2)
        assert np.allclose(*session.run([image.repeat(32, axis=0)]).values(), want, atol=1e-5)

def use_other():
    exec('''import {module}\n{job}''', globals())

for name in 2 * order:
    globals()[f"use_{{name}}"]()
    print(name)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, program = tmp_path_factory.mktemp("models"), oarlock.load_program(DIGITS_MODEL)
    for suffix in (".json", ".pdmodel", ".onnx"):
        program.save(folder / f"model{suffix}")
    np.save(folder / "want.npy", *oarlock.Session(program).run([np.load(DIGITS_SAMPLE)]).values())
    return folder


@pytest.fixture(scope="module", params=["build tree", "wheels"])
def python_path(request, tmp_path_factory):
    """The build tree links the system's libraries, and the wheels bring their own."""
    if request.param == "build tree":
        require(BUILD / "lib/oarlock/backends/onednn.so", "the onednn backend")
        return BUILD / "python"
    target, wheels = tmp_path_factory.mktemp("wheels"), [wheel_of("3.11"), wheel_of("onednn")]
    tool(sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, *wheels)
    return target


@pytest.mark.parametrize("order", [["oarlock", "other"], ["other", "oarlock"]], ids=" then ".join)
@pytest.mark.parametrize("module", LIBRARIES)
def test_both_work_in_turn(folder, python_path, module, order):
    environment, job = LIBRARIES[module]
    interpreter = require(ROOT / environment / "bin/python", f"the environment of {module}")
    # Paddle brings its own libdnnl.so.3, and only the wheel renames ours: see docs/install.md.
    clashes = module == "paddle" and python_path == BUILD / "python"
    script = SCRIPT.format(module=module, job=job, device="cpu" if clashes else "onednn")
    arguments = ["-c", script, folder, DIGITS_SAMPLE, *order]
    result = run_process(interpreter, *arguments, env={"PYTHONPATH": python_path, **NO_TELEMETRY})
    assert result.stdout.split() == 2 * order
