"""The I/O functions of `paddle.static`, with Paddle's arguments.

There is no default program and no global scope: a `Program` holds its own parameters, and each
function must be given one. An `executor` is accepted and not needed.
"""

from oarlock._program import Program
from oarlock.static import io
from oarlock.static._executor import Executor
from oarlock.static._variable import Variable, list_vars
from oarlock.static.io import (
    deserialize_program,
    load,
    load_inference_model,
    load_program_state,
    load_vars,
    normalize_program,
    save,
    save_inference_model,
    save_vars,
    set_program_state,
)

__all__ = [
    "Executor",
    "Program",
    "Variable",
    "deserialize_program",
    "io",
    "list_vars",
    "load",
    "load_inference_model",
    "load_program_state",
    "load_vars",
    "normalize_program",
    "save",
    "save_inference_model",
    "save_vars",
    "set_program_state",
]
