"""Uses `paddle.inference`, and saves what it saw: inference_script.py DIGITS SEQUENCES OUT.

The tests run it on Paddle and on oarlock.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import paddle
from paddle import inference

digits, sequences, out = map(Path, sys.argv[1:])
graph, weights = digits / "model/inference.json", digits / "model/inference.pdiparams"
image = np.load(digits / "sample.npy")
seen = {}


def plain(*model):
    config = inference.Config(*map(str, model))
    config.disable_glog_info()
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    return config


def read(predictor, data):
    predictor.get_input_handle("image").copy_from_cpu(data)
    predictor.run()
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


def state(handle):
    return handle.shape(), int(handle.type()), handle.lod()


def fails(call, *arguments):
    try:
        call(*arguments)
    except Exception:
        return True
    return False


def use_handles():
    predictor = inference.create_predictor(plain(graph, weights))
    seen["names"] = predictor.get_input_names(), predictor.get_output_names()
    x, y = predictor.get_input_handle("image"), predictor.get_output_handle(seen["names"][1][0])
    seen["new handles"] = state(x), state(y), fails(x.copy_to_cpu), fails(y.copy_to_cpu)
    x.reshape([3, 1, 32, 8])
    seen["reshaped"] = x.shape()
    fed = image.copy()
    x.copy_from_cpu(fed)
    fed[...] = 0
    seen["run gives"] = predictor.run()
    seen["after a run"] = state(x), state(y)
    y.copy_to_cpu()[...] = 0
    seen["input"], seen["output"] = x.copy_to_cpu(), y.copy_to_cpu()
    x.reshape([2, 1, 32, image.shape[3] // 2])
    predictor.run()
    seen["output after reshape"] = y.copy_to_cpu()
    x.copy_from_cpu(image[..., ::-2])
    seen["strided input"] = x.copy_to_cpu()
    x.set_lod([[0, 1]])
    x.copy_from_cpu(image)
    seen["lod outlives a copy"] = x.lod()
    [tensor] = predictor.run([paddle.to_tensor(image[..., :64])])
    seen["run on a list"], seen["its shape"] = tensor.numpy(), list(tensor.shape)
    # Paddle does not keep what it shares alive.
    shared = paddle.to_tensor(image[..., :32])
    x.share_external_data(shared)
    predictor.run()
    seen["output of shared data"] = y.copy_to_cpu()
    clone = predictor.clone()
    seen["a clone's handle"] = state(clone.get_input_handle("image"))
    seen["a clone's output"] = read(clone, image[..., :48])
    seen["output beside the clone"] = y.copy_to_cpu()
    predictor.clear_intermediate_tensor()
    predictor.try_shrink_memory()
    seen["output after shrinking"] = read(predictor, image)


def name_models():
    by_prefix = plain(digits / "model", "inference")
    seen["files"] = by_prefix.model_dir(), by_prefix.prog_file(), by_prefix.params_file()
    seen["from a copy"] = read(inference.create_predictor(inference.Config(by_prefix)), image)
    pool = inference.PredictorPool(plain(graph, weights), 2)
    seen["pool"] = pool.retrieve(1) is pool.retrieve(1), fails(pool.retrieve, 2)
    seen["from a pool"] = read(pool.retrieve(1), image)


def feed_sequences():
    config = plain()
    contents = [
        (sequences / f"pooled.{ending}").read_bytes() for ending in ("pdmodel", "pdiparams")
    ]
    config.set_model_buffer(contents[0], len(contents[0]), contents[1], len(contents[1]))
    seen["from memory"] = config.model_from_memory()
    predictor = inference.create_predictor(config)
    seen["sequence names"] = predictor.get_input_names(), predictor.get_output_names()
    words = predictor.get_input_handle("words")
    words.copy_from_cpu(np.arange(3).reshape(-1, 1))
    seen["needs a lod"] = fails(predictor.run)
    for offsets in [0, 2, 3, 7], [0, 5, 6]:
        words.copy_from_cpu(np.arange(offsets[-1]).reshape(-1, 1))
        words.set_lod([offsets])
        predictor.run()
        for name in predictor.get_output_names():
            handle = predictor.get_output_handle(name)
            seen[f"{name} of {offsets}"] = handle.copy_to_cpu()
            seen[f"lod of {name} of {offsets}"] = handle.lod()


def feed_a_lod_that_nothing_reads():
    files = sequences / "by_row.pdmodel", sequences / "by_row.pdiparams"
    predictor = inference.create_predictor(plain(*files))
    words = predictor.get_input_handle("words")
    output = predictor.get_output_handle(predictor.get_output_names()[0])
    for lod in [], [[0, 1, 3]]:
        words.copy_from_cpu(np.arange(3).reshape(-1, 1))
        words.set_lod(lod)
        predictor.run()
        seen[f"rows of {lod}"], seen[f"lod of rows of {lod}"] = output.copy_to_cpu(), output.lod()


def ask_about_paddle():
    for kind in inference.DataType, inference.PrecisionType, inference.PlaceType:
        seen[str(sorted(kind.__members__))] = {k: int(v) for k, v in kind.__members__.items()}
    config = inference.Config()
    # Only Paddle 2 has Lite.
    getters = {name for name in dir(config) if name.endswith("_enabled")} - {"lite_engine_enabled"}
    seen["switches"] = {name: getattr(config, name)() for name in getters}
    seen["version"] = paddle.__version__, paddle.version.major, paddle.version.cuda()
    seen["device"] = paddle.get_device(), paddle.device.cuda.device_count()
    seen["builds"] = paddle.is_compiled_with_cuda(), paddle.device.is_compiled_with_rocm()
    seen["absent device"] = fails(paddle.set_device, "gpu"), fails(paddle.set_device, "cpu")
    seen["absent place"] = fails(paddle.set_device, "npu:0"), fails(paddle.CPUPlace)
    for data in [1.5], [1], np.float64([1.5]):
        seen[f"to_tensor({data!r})"] = paddle.to_tensor(data).numpy()
    seen["to_tensor with a dtype"] = paddle.to_tensor([1.5], dtype=paddle.int32).numpy()


use_handles()
name_models()
feed_sequences()
feed_a_lod_that_nothing_reads()
ask_about_paddle()
seen["methods"] = {
    f"{kind}.{name}"
    for kind in ("Config", "Predictor", "PredictorPool", "Tensor")
    for name in dir(getattr(inference, kind))
    if not name.startswith("_")
}
seen["methods"] |= {name for name in inference.__all__ if not name.startswith("_")}
out.write_bytes(pickle.dumps(seen))
