"""The enumerations of `paddle.inference`, with Paddle's numbers."""

import enum
from typing import Any

import numpy as np

from oarlock._error import Error


class DataType(enum.IntEnum):
    FLOAT32 = 0
    INT64 = 1
    INT32 = 2
    UINT8 = 3
    INT8 = 4
    FLOAT16 = 5
    BOOL = 6
    FLOAT64 = 7
    BFLOAT16 = 8


class PrecisionType(enum.IntEnum):
    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3


class PlaceType(enum.IntEnum):
    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


# NumPy has no bfloat16, whose bits travel as uint16.
_NUMPY_NAMES = {member: member.name.lower() for member in DataType} | {DataType.BFLOAT16: "uint16"}


def data_type_of(dtype: np.dtype[Any]) -> DataType:
    for member, name in _NUMPY_NAMES.items():
        if dtype.name == name:
            return member
    raise Error(f"DataType has no member for {dtype.name}", "unsupported")


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    if not isinstance(dtype, DataType):
        raise Error(f"expected a DataType; got {dtype!r}")
    return np.dtype(_NUMPY_NAMES[dtype]).itemsize
