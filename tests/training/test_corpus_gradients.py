"""Every model of the corpus is callable, and its gradient tells how its outputs change."""

import numpy as np
import pytest

import oarlock
from corpus_cases import MODELS, Case

QUICK = {"bilstm_legacy", "mtcnn_onet", "while_if_pir"}
# Their outputs jump within any step that float32 can measure. One is quantised, and the other
# feeds its best guess back to itself.
JUMPING = {"ppocr_cls_slim", "slanet_legacy"}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in MODELS]
)
def test_a_step_along_the_gradient(name):
    case = Case(name)
    model = oarlock.Model(case.folder)

    def outputs():
        results = model(**case.inputs)
        return results if isinstance(results, list) else [results]

    def loss():
        """Of logarithms where the outputs are probabilities, which may have saturated."""
        random, total = np.random.default_rng(0), 0
        for y, stored in zip(outputs(), case.outputs.values(), strict=True):
            if stored.dtype.kind == "f":
                y = y.astype("float64")
                y = (y + 1e-9).log() if stored.min() >= 0 else y
                total += (y * oarlock.to_tensor(random.normal(size=stored.shape))).sum()
        return total

    case.assert_matches({key: y.numpy() for key, y in zip(case.outputs, outputs(), strict=True)})
    loss().backward()
    slope = np.sqrt(sum(np.sum(p.grad.numpy().astype(float) ** 2) for p in model.parameters()))
    assert 0 < slope < np.inf
    if name in JUMPING:
        return
    # Short enough that the loss is nearly straight, however steep it is.
    distance, losses = min(1e-4, 2 / slope), []
    for sign, length in ((1, distance), (-1, 2 * distance)):
        for parameter in model.parameters():
            parameter.set_value(parameter + parameter.grad * (sign * length / slope))
        losses.append(loss().item())
    assert (losses[0] - losses[1]) / (2 * distance) == pytest.approx(slope, rel=0.05)
