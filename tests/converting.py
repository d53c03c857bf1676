"""Has Paddle run the models that oarlock writes."""

from pathlib import Path

import numpy as np

from project import paddle_python
from running import run_process

RUNNER = Path(__file__).with_name("paddle_runner.py")
OLD, NEW = "2.6.2", "3.3.1"


def save_with_inputs(program, folder, suffix, inputs):
    folder.mkdir(parents=True)
    np.savez(folder / "inputs.npz", **inputs)
    program.save(folder / f"model{suffix}")
    return folder / f"model{suffix}"


def run_on_paddle(version, graphs):
    """Starting Paddle is slow, so one call takes many graphs. `outputs_of` gives the results."""
    run_process(paddle_python(version), RUNNER, *graphs, env={"OMP_NUM_THREADS": 1}, timeout=3000)


def outputs_of(graph):
    error = graph.with_name("error.txt")
    assert not error.exists(), f"Paddle fails: {error.read_text(errors='replace')[-1500:]}"
    return dict(np.load(graph.with_name("outputs.npz")))
