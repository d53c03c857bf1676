"""Runs saved models with the Paddle of this interpreter.

    python paddle_runner.py GRAPH...

Beside each graph file, inputs.npz is read, and outputs.npz or error.txt is written. An input
NAME.lod holds the offsets of NAME's sequences.
"""

import os
import sys
import traceback
from pathlib import Path

import numpy as np
import paddle
from paddle import inference


def run_predictor(graph, inputs):
    config = inference.Config(str(graph), str(graph.with_suffix(".pdiparams")))
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    config.disable_glog_info()
    predictor = inference.create_predictor(config)
    for name in predictor.get_input_names():
        handle = predictor.get_input_handle(name)
        handle.copy_from_cpu(inputs[name])
        if f"{name}.lod" in inputs:
            handle.set_lod([inputs[f"{name}.lod"].tolist()])
    predictor.run()
    names = predictor.get_output_names()
    return {name: predictor.get_output_handle(name).copy_to_cpu() for name in names}


def run_executor(graph, inputs):
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    program, names, fetches = paddle.static.load_inference_model(
        str(graph.with_suffix("")), executor
    )
    feed = {name: inputs[name] for name in names}
    for name in names:
        if f"{name}.lod" in inputs:
            lengths = [np.diff(inputs[f"{name}.lod"]).tolist()]
            feed[name] = paddle.base.create_lod_tensor(feed[name], lengths, paddle.CPUPlace())
    outputs = executor.run(program, feed, fetches, return_numpy=False)
    return {str(index): np.array(output) for index, output in enumerate(outputs)}


def run(graph):
    """The predictor cannot load a model without weights."""
    runner = run_predictor if graph.with_suffix(".pdiparams").exists() else run_executor
    np.savez(
        graph.with_name("outputs.npz"), **runner(graph, np.load(graph.with_name("inputs.npz")))
    )


def run_apart(graph):
    """Paddle aborts on some bad graphs, which must not end the others' runs."""
    log = graph.with_name("error.txt")
    if (child := os.fork()) == 0:
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), sys.stderr.fileno())
        try:
            run(graph)
            log.unlink()
        except Exception:
            traceback.print_exc()
        os._exit(0)
    os.waitpid(child, 0)


if __name__ == "__main__":
    for path in sys.argv[1:]:
        run_apart(Path(path))
