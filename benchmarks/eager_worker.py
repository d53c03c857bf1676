"""Times small operators and training steps in one engine, and prints them as JSON.

python -m benchmarks.eager_worker oarlock|paddle THREADS
"""

import importlib
import json
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

# On 4x4 tensors, of which only `w` needs gradients.
OPERATORS = [
    "x + y",
    "x * 2.5",
    "relu(x)",
    "matmul(x, y)",
    "softmax(x)",
    "x.sum()",
    "x.reshape([16])",
    "x[1]",
    "x * w",
]
# The shapes of a batch and of the weights. A weight of rank 4 is a convolution's.
NETWORKS: dict[str, list[tuple[int, ...]]] = {
    "MLP": [(64, 784), (784, 256), (256, 128), (128, 10)],
    "CNN": [(32, 1, 28, 28), (16, 1, 3, 3), (32, 16, 3, 3), (32 * 7 * 7, 10)],
}
WARM_UP_STEPS = 30
STEP_SECONDS = 0.4


class Engine:
    def __init__(self, name: str, threads: int) -> None:
        self.is_paddle = name == "paddle"
        self.package: Any = importlib.import_module(name)
        self.functions = self.package.nn.functional if self.is_paddle else self.package
        (self.package.base.core if self.is_paddle else self.package).set_num_threads(threads)

    def parameter(self, array: Any) -> Any:
        if not self.is_paddle:
            return self.package.to_tensor(array, "float32", stop_gradient=False)
        parameter = self.package.create_parameter(list(array.shape), "float32")
        parameter.set_value(array.astype("float32"))
        return parameter


def operator_microseconds(engine: Engine) -> dict[str, float]:
    names = {name: engine.package.ones([4, 4]) for name in "xy"}
    names |= {"w": engine.parameter(np.ones((4, 4))), "matmul": engine.package.matmul}
    names |= {"relu": engine.functions.relu, "softmax": engine.functions.softmax}
    return {
        code: 1e3 * statistics.median(timeit.repeat(code, globals=names, number=1000, repeat=15))
        for code in OPERATORS
    }


def training_step(engine: Engine, shapes: list[Any]) -> Callable[[], float]:
    rng, F = np.random.default_rng(0), engine.functions
    batch = engine.package.to_tensor(rng.standard_normal(shapes[0]).astype("float32"))
    labels = engine.package.to_tensor(rng.integers(0, 10, shapes[0][0]))
    layers = []
    for shape in shapes[1:]:
        outputs = shape[0] if len(shape) == 4 else shape[1]
        weight = rng.standard_normal(shape) * (outputs / np.prod(shape)) ** 0.5
        layers.append((engine.parameter(weight), engine.parameter(np.zeros(outputs))))
    parameters = [parameter for layer in layers for parameter in layer]
    optimizer = engine.package.optimizer.SGD(learning_rate=0.002, parameters=parameters)
    is_convolution = [len(shape) == 4 for shape in shapes[1:-1]]

    def step() -> float:
        x = batch
        for convolves, layer in zip(is_convolution, layers):
            if convolves:
                x = F.max_pool2d(F.relu(F.conv2d(x, *layer, padding=1)), 2)
            else:
                x = F.relu(F.linear(x, *layer))
        loss = F.cross_entropy(F.linear(x.flatten(1), *layers[-1]), labels)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return float(loss)

    return step


def time_training(step: Callable[[], float]) -> dict[str, float]:
    loss = [step() for _ in range(WARM_UP_STEPS)][-1]
    seconds, end = [], time.monotonic() + STEP_SECONDS
    while time.monotonic() < end:
        seconds.append(timeit.timeit(step, number=1))
    return {"loss": loss, "microseconds": 1e6 * statistics.median(seconds)}


def main() -> None:
    engine = Engine(sys.argv[1], int(sys.argv[2]))
    operators = operator_microseconds(engine)
    steps = {name: time_training(training_step(engine, each)) for name, each in NETWORKS.items()}
    print(json.dumps({"operators": operators, "steps": steps}))


if __name__ == "__main__":
    main()
