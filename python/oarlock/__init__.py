"""Runs PaddlePaddle models without Paddle.

session = oarlock.Session("ch_PP-OCRv4_det_infer")
outputs = session.run({"x": image})
"""

from oarlock import _core
from oarlock._error import Error
from oarlock._passes import optimize, run_passes
from oarlock._plugins import OperatorInfo, PluginInfo, load_plugins, operators, plugins
from oarlock._program import OperationInfo, Program, TensorInfo, load_program
from oarlock._session import Placement, ProfileEvent, Session

__version__ = _core.version()
__all__ = [
    "Error",
    "OperationInfo",
    "OperatorInfo",
    "Placement",
    "PluginInfo",
    "ProfileEvent",
    "Program",
    "Session",
    "TensorInfo",
    "load_plugins",
    "load_program",
    "operators",
    "optimize",
    "plugins",
    "run_passes",
]
