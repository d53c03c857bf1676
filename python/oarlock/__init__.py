"""Runs PaddlePaddle models without Paddle.

session = oarlock.Session("ch_PP-OCRv4_det_infer")
outputs = session.run({"x": image})
"""

import importlib
from typing import TYPE_CHECKING, Any

from oarlock import _core
from oarlock._cancel import CancelToken
from oarlock._error import Error
from oarlock._passes import differentiate, optimize, run_passes
from oarlock._plugins import load_backend, load_plugins, operators, plugins
from oarlock._program import Program, load_program
from oarlock._session import Session

if TYPE_CHECKING:
    from oarlock import compat, inference, ir, optimizer, static, viz
    from oarlock._autograd import grad, no_grad
    from oarlock._checkpoint import load, save
    from oarlock._codegen import codegen
    from oarlock._records import (
        OperationInfo,
        OperatorInfo,
        Placement,
        PluginInfo,
        ProfileEvent,
        Target,
        TensorInfo,
    )
    from oarlock._tensor import Tensor, to_tensor

__version__ = _core.version()
__all__ = [
    "CancelToken",
    "Error",
    "OperationInfo",
    "OperatorInfo",
    "Placement",
    "PluginInfo",
    "ProfileEvent",
    "Program",
    "Session",
    "Target",
    "Tensor",
    "TensorInfo",
    "codegen",
    "compat",
    "differentiate",
    "grad",
    "inference",
    "ir",
    "load",
    "load_backend",
    "load_plugins",
    "load_program",
    "no_grad",
    "operators",
    "optimize",
    "optimizer",
    "plugins",
    "run_passes",
    "save",
    "static",
    "to_tensor",
    "viz",
]
_RECORDS = "OperationInfo OperatorInfo Placement PluginInfo ProfileEvent Target TensorInfo".split()


def __getattr__(name: str) -> Any:
    """Imports what running a model does not need on its first use."""
    if name in _RECORDS:
        records = importlib.import_module("oarlock._records")
        return globals().setdefault(name, getattr(records, name))
    if name in ("load", "save"):
        return getattr(importlib.import_module("oarlock._checkpoint"), name)
    if name == "codegen":
        return importlib.import_module("oarlock._codegen").codegen
    if name in ("compat", "inference", "ir", "optimizer", "static", "viz"):
        return importlib.import_module(f"oarlock.{name}")
    if not name.startswith("_"):
        tensor_api = importlib.import_module("oarlock._tensor_api").NAMES
        if name in tensor_api:
            return globals().setdefault(name, tensor_api[name])
    raise AttributeError(f"module 'oarlock' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *importlib.import_module("oarlock._tensor_api").NAMES})
