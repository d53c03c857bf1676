"""One script sees the same through Paddle's `paddle.inference` and through oarlock's."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

from project import DIGITS, paddle_python
from running import command, run_process

SCRIPT = Path(__file__).with_name("inference_script.py")
EXPORT_SEQUENCE_MODELS = """
import sys, paddle
from paddle import static

paddle.enable_static()
paddle.seed(1)
words = static.data("words", [-1, 1], "int64", lod_level=1)
vectors = static.nn.fc(paddle.reshape(static.nn.embedding(words, [10, 4]), [-1, 4]), 3)
outputs = [static.nn.sequence_pool(vectors, "sum"), paddle.tanh(vectors)]
executor = static.Executor(paddle.CPUPlace())
executor.run(static.default_startup_program())
static.save_inference_model(f"{sys.argv[1]}/pooled", [words], outputs, executor)
static.save_inference_model(f"{sys.argv[1]}/by_row", [words], outputs[1:], executor)
"""
# They read back the tuning of a GPU or an XPU, or reach into Paddle's C++.
NOT_OFFERED = {
    "Config.fraction_of_gpu_memory_for_pool",
    "Config.memory_pool_init_size_mb",
    "Config.shape_range_info_path",
    "Config.tensorrt_optimization_level",
    "Config.tensorrt_precision_mode",
    "Config.to_native_config",
    "Config.trt_allow_build_at_runtime",
    "Config.xpu_config",
    "Tensor.share_external_data_by_ptr_name",
    "XpuConfig",
}


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inference")
    run_process(paddle_python("2.6.2"), "-c", EXPORT_SEQUENCE_MODELS, folder)
    arguments = [SCRIPT, DIGITS, folder]
    run_process(paddle_python("3.3.1"), *arguments, folder / "paddle")
    command("exec", "--", sys.executable, *arguments, folder / "oarlock")
    return [pickle.loads((folder / name).read_bytes()) for name in ("oarlock", "paddle")]


def test_the_script_sees_the_same(seen):
    got, want = seen
    assert list(got) == list(want)
    for key in want.keys() - {"methods"}:
        if isinstance(want[key], np.ndarray):
            np.testing.assert_allclose(got[key], want[key], 1e-4, 1e-4, err_msg=key, strict=True)
        else:
            assert got[key] == want[key], key


def test_every_other_name_of_paddle_is_there(seen):
    got, want = seen
    assert want["methods"] - got["methods"] == NOT_OFFERED
