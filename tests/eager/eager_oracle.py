"""Records what the Paddle of this interpreter does with the cases and scenarios.

python eager_oracle.py OUT.pickle FUNCTION...
"""

import inspect
import pickle
import sys
import warnings
from pathlib import Path

import paddle
from eager_cases import CASES, SIZES, observe
from eager_scenarios import SCENARIOS


class FlatPaddle:
    """oarlock has these modules' names in one."""

    def __getattr__(self, name):
        homes = (paddle.nn.functional, paddle.autograd, paddle)
        return getattr(next((home for home in homes if hasattr(home, name)), paddle), name)


def parameters_of(function):
    """The name and default of each that can be positional."""
    parameters = inspect.signature(function).parameters.values()
    positional = [p for p in parameters if p.kind <= p.VAR_POSITIONAL]
    return [(p.name,) if p.default is p.empty else (p.name, p.default) for p in positional]


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return RuntimeError(f"Paddle failed: {error!r}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    api = FlatPaddle()
    recorded = {
        "cases": {(case, n): outcome(observe, api, case, n) for case in CASES for n in SIZES},
        "scenarios": {name: outcome(run, api) for name, run in SCENARIOS.items()},
        "parameters": {name: parameters_of(getattr(api, name)) for name in sys.argv[2:]},
    }
    Path(sys.argv[1]).write_bytes(pickle.dumps(recorded))
