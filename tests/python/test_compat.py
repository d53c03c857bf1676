"""`oarlock.compat.install` and `oarlock exec`, each in a new process."""

import json
import sys
import textwrap

import pytest

from project import BUILD, paddle_python
from running import DIGITS_MODEL, command, python

MOCK_DEVICE = BUILD / "tests/runtime/plugins/mock_device.so"
DESCRIBE = f"""
def describe(threads=None):
    from paddle import inference

    config = inference.Config({str(DIGITS_MODEL)!r})
    config.disable_gpu()
    if threads:
        config.set_cpu_math_library_num_threads(threads)
    session = inference.create_predictor(config)._session
    return sorted(set(step.backend for step in session.placement)), session.threads
"""
RUN = f"""
import numpy
from paddle import inference

predictor = inference.create_predictor(inference.Config({str(DIGITS_MODEL)!r}))
predictor.run([numpy.ones((1, 1, 32, 4096), "float32")])
"""


def installed(code, settings="", **options):
    prologue = f"import oarlock\noarlock.compat.install({settings})\n"
    return python(prologue + textwrap.dedent(code), **options)


def test_only_install_makes_paddle_importable():
    code = """
        import sys, oarlock
        from importlib.util import find_spec
        print("oarlock.inference" in sys.modules)
        import oarlock.compat, oarlock.inference
        print(find_spec("paddle"))
        oarlock.compat.install()
        print(bool(find_spec("paddle")), "paddle" in sys.modules)
        import paddle.inference, paddle.device.cuda
        print(paddle.inference.Config is oarlock.inference.Config, bool(find_spec("paddle")))
    """
    assert python(code).stdout == "False\nNone\nTrue False\nTrue True\n"


def test_install_refuses_to_mix_with_another_paddle(tmp_path):
    (tmp_path / "paddle.py").touch()
    result = python("import paddle, oarlock; oarlock.compat.install()", cwd=tmp_path, status=1)
    assert "paddle is already imported" in result.stderr


def test_settings_are_the_defaults_of_later_predictors():
    code = f"""{DESCRIBE}
print(describe(), describe(10), describe(2))
oarlock.compat.install(threads=1)
print("cpu" in describe()[0], describe(10)[1])
"""
    assert installed(code, "device='reference', threads=3").stdout.splitlines() == [
        "(['reference'], 3) (['reference'], 3) (['reference'], 2)",
        "True 1",
    ]


@pytest.mark.parametrize(
    ("settings", "flags", "message"),
    [
        ("device='npu'", ["--device", "npu"], "no backend 'npu'"),
        ("memory_limit=4096", ["--memory-limit", "4KiB"], "limit"),
        ("options={'no.such': 1}", ["--option", "no.such=1"], "no.such"),
        ("device='mock', strict=True", ["--device", "mock", "--strict"], "strict"),
    ],
)
def test_each_setting_reaches_the_session(settings, flags, message):
    outcome = {"status": 1, "env": {"OARLOCK_PLUGIN_PATH": MOCK_DEVICE}}
    for result in (
        installed(RUN, settings, **outcome),
        command("exec", *flags, "--", sys.executable, "-c", RUN, **outcome),
    ):
        error = result.stderr[result.stderr.index("oarlock.Error") :]
        assert message in error


def test_install_checks_its_arguments():
    assert "threads must be a positive integer" in installed("", "threads=0", status=1).stderr


def test_paddle_reports_a_plugins_device():
    code = """
        import paddle
        from oarlock.inference._defaults import device_count
        print(paddle.get_device(), paddle.is_compiled_with_custom_device("mock"))
        print(paddle.set_device("mock"), paddle.device.get_device(), device_count("mock"))
        paddle.set_device("mock:2")
    """
    result = installed(code, "device='mock:1'", env={"OARLOCK_PLUGIN_PATH": MOCK_DEVICE}, status=1)
    assert result.stdout == "mock:1 True\nmock:0 mock:0 2\n"
    assert "there are two devices" in result.stderr


def test_a_script_can_save_load_and_use_static(tmp_path):
    code = f"""
        import numpy, paddle
        from paddle.static.io import save_vars

        paddle.save(dict(w=paddle.to_tensor([1.5])), "w.pdparams")
        print(paddle.load("w.pdparams"), save_vars is oarlock.static.save_vars)

        paddle.enable_static()
        executor = paddle.static.Executor(paddle.CPUPlace())
        prefix = {str(DIGITS_MODEL / "inference")!r}
        program, [name], fetches = paddle.static.load_inference_model(prefix, executor)
        image = numpy.ones((1, 1, 32, 64), "float32")
        print(executor.run(program, feed={{name: image}}, fetch_list=fetches)[0].shape)
    """
    assert installed(code, cwd=tmp_path).stdout.splitlines() == [
        "{'w': array([1.5], dtype=float32)} True",
        "(1, 16, 11)",
    ]


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("import paddle.nn.functional", "ModuleNotFoundError: paddle.nn"),
        ("from paddle import nn", "ModuleNotFoundError: paddle.nn"),
        ("import paddle; paddle.matmul", "AttributeError: paddle.matmul"),
        ("import paddle; paddle.static.data", "AttributeError: paddle.static.data"),
    ],
)
def test_what_is_not_offered_is_named(code, error):
    assert f"{error} is not available: `paddle` is oarlock" in installed(code, status=1).stderr


def test_exec_reaches_a_programs_workers(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(f"""{DESCRIBE}
import json, multiprocessing, subprocess, sys

if __name__ == "__main__":
    print(json.dumps(describe()), flush=True)
    if len(sys.argv) == 1:
        for method in "fork", "spawn", "forkserver":
            with multiprocessing.get_context(method).Pool(1) as pool:
                print(json.dumps(pool.apply(describe)), flush=True)
        subprocess.run([sys.executable, __file__, "child"], check=True)
""")
    flags = ["--device", "reference", "--threads", 3]
    result = command("exec", *flags, "--", sys.executable, program)
    assert list(map(json.loads, result.stdout.splitlines())) == [[["reference"], 3]] * 5


def test_threads_under_exec_can_import_paddle_at_once():
    code = """if True:
        from concurrent.futures import ThreadPoolExecutor

        def client(_):
            import paddle
            return paddle.inference.Config

        print(len(set(ThreadPoolExecutor(8).map(client, range(8)))))
    """
    assert command("exec", "--", sys.executable, "-c", code).stdout == "1\n"


def test_exec_hides_an_installed_paddle_and_needs_no_installed_oarlock(tmp_path):
    (tmp_path / "mine.py").touch()
    code = "import mine, paddle; print(paddle.inference.Config.__module__)"
    result = command("exec", "--", paddle_python("3.3.1"), "-c", code, env={"PYTHONPATH": tmp_path})
    assert result.stdout.startswith("oarlock.inference")


def test_exec_hands_over_arguments_input_and_status():
    words = ["[a,b]", "", "--", "--threads", "two words"]
    script = 'cat; printf "<%s>" "$@"; exit 7'
    result = command("exec", "--", "sh", "-c", script, "sh", *words, input="in", status=7)
    assert result.stdout == "in" + "".join(f"<{word}>" for word in words)


def test_exec_names_what_is_wrong_with_its_command():
    assert "cannot run no-such-program" in command("exec", "--", "no-such-program", status=1).stderr
    assert "needs -- and then a command" in command("exec", status=2).stderr
    assert "true" in command("exec", "true", status=2).stderr


def test_a_gpu_backend_without_a_device_is_no_gpu():
    code = """
        import paddle
        print(paddle.is_compiled_with_cuda(), paddle.is_compiled_with_rocm(), paddle.get_device())
    """
    hidden = {"CUDA_VISIBLE_DEVICES": -1, "HIP_VISIBLE_DEVICES": -1}
    assert installed(code, env=hidden).stdout == "False False cpu\n"
