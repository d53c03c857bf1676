"""Small graphs with their weights."""

import numpy as np
import paddle_seeds  # Puts paddle_files on the path.
from paddle_files import DTYPE_CODES, Legacy, Pir, affine

MOST_BYTES = 12_000


def packed(graph, weights):
    return len(graph).to_bytes(2, "little") + graph + weights


def loose(operator, dtype):
    """A weight that is declared as one element may be stored in any shape."""
    model = Pir()
    a, b = (model.weight(name, np.ones(1, dtype)) for name in "ab")
    model.fetch(y=model.op(operator, a, b), stored=a)
    return model


def seeds():
    models = [affine(Legacy), affine(Pir), loose("logical_and", "bool")]
    models += [loose(operator, "int64") for operator in ("matmul", "reshape", "expand", "tile")]
    models += [loose("add", dtype) for dtype in DTYPE_CODES if "complex" not in dtype]
    for model in models:
        yield packed(model.graph_bytes(), model.weights_bytes())
    for version in ("2.6.2", "3.3.1"):
        for graph in paddle_seeds.models(version):
            weights = graph.with_suffix(".pdiparams")
            if weights.exists() and graph.stat().st_size + weights.stat().st_size < MOST_BYTES:
                yield packed(graph.read_bytes(), weights.read_bytes())
