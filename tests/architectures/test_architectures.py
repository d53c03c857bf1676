"""Compares oarlock with Paddle on whole networks of kinds that the corpus lacks."""

from pathlib import Path

import numpy as np
import pytest

import oarlock
from project import ROOT, paddle_python
from running import run_process

pytestmark = pytest.mark.slow

EXPORTER = Path(__file__).with_name("architecture_exports.py")
NAMES = (
    "beam_decoder",
    "dense_detector",
    "densenet",
    "googlenet",
    "query_detector",
    "segmenter",
    "shufflenet",
    "squeezenet",
    "transformer",
)
NOT_EXPORTABLE = {("3.3.1", "beam_decoder")}
# Of an output's largest magnitude.
TOLERANCE = 1e-4


@pytest.fixture(scope="module", params=["2.6.2", "3.3.1"])
def exports(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("architectures") / request.param
    names = [name for name in NAMES if (request.param, name) not in NOT_EXPORTABLE]
    command = [paddle_python(request.param), EXPORTER, folder, *names]
    run_process(*command, env={"OMP_NUM_THREADS": 1, "PYTHONPATH": ROOT / "tests"}, timeout=3000)
    return folder


@pytest.mark.parametrize("passes", ["on", "off"])
@pytest.mark.parametrize("name", NAMES)
def test_gives_paddles_results(exports, name, passes):
    if (exports.name, name) in NOT_EXPORTABLE:
        pytest.skip("this release of Paddle fails to export it")
    session = oarlock.Session(exports / name, options={"passes": passes})
    for index in range(2):
        outputs = session.run(dict(np.load(exports / name / f"inputs_{index}.npz")))
        expected = np.load(exports / name / f"outputs_{index}.npz")
        assert list(outputs) == list(expected)
        for key, want in expected.items():
            assert np.isfinite(want).all()
            bound = TOLERANCE * np.abs(want).max()
            np.testing.assert_allclose(outputs[key], want, 0, bound, err_msg=key, strict=True)
