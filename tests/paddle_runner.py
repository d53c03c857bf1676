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
from paddle import inference


def run(graph):
    weights = graph.with_suffix(".pdiparams")
    weights.touch()
    config = inference.Config(str(graph), str(weights))
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    config.disable_glog_info()
    predictor, inputs = inference.create_predictor(config), np.load(graph.with_name("inputs.npz"))
    for name in predictor.get_input_names():
        handle = predictor.get_input_handle(name)
        handle.copy_from_cpu(inputs[name])
        if f"{name}.lod" in inputs:
            handle.set_lod([inputs[f"{name}.lod"].tolist()])
    predictor.run()
    names = predictor.get_output_names()
    outputs = {name: predictor.get_output_handle(name).copy_to_cpu() for name in names}
    np.savez(graph.with_name("outputs.npz"), **outputs)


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
