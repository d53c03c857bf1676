"""`paddle.inference`, on oarlock's sessions.

config = inference.Config("model/inference.json", "model/inference.pdiparams")
predictor = inference.create_predictor(config)
predictor.get_input_handle("x").copy_from_cpu(image)
predictor.run()
scores = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
"""

from typing import NoReturn

from oarlock import _core
from oarlock._error import Error
from oarlock.inference._config import Config
from oarlock.inference._enums import (
    DataType,
    PlaceType,
    PrecisionType,
    get_num_bytes_of_data_type,
)
from oarlock.inference._handle import Tensor
from oarlock.inference._predictor import Predictor, PredictorPool, create_predictor

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "convert_to_mixed_precision",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_trt_compile_version",
    "get_trt_runtime_version",
    "get_version",
]

# The release whose API and results this package follows.
PADDLE_VERSION = "3.3.1"


def get_version() -> str:
    return f"version: {PADDLE_VERSION}\noarlock: {_core.version()}\n"


def get_trt_compile_version() -> tuple[int, int, int]:
    """Zeros, as from a Paddle without TensorRT."""
    return (0, 0, 0)


get_trt_runtime_version = get_trt_compile_version


def convert_to_mixed_precision(*arguments: object, **keywords: object) -> NoReturn:
    raise Error("oarlock cannot convert a model to mixed precision", "unsupported")
