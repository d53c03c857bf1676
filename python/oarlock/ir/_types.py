"""Types and attributes, as plain values that belong to no program."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

from oarlock._error import Error

Shape = tuple[int | None, ...]

# NumPy has no bfloat16: its bits travel as uint16.
_NUMPY_CODES = {
    "bool": "?",
    "i8": "i1",
    "i16": "i2",
    "i32": "i4",
    "i64": "i8",
    "u8": "u1",
    "bf16": "u2",
    "u16": "u2",
    "u32": "u4",
    "u64": "u8",
    "f16": "f2",
    "f32": "f4",
    "f64": "f8",
    "c64": "c8",
    "c128": "c16",
}
NUMPY_DTYPES = {name: np.dtype(code) for name, code in _NUMPY_CODES.items()}
_DTYPE_NAMES = {dtype: name for name, dtype in NUMPY_DTYPES.items()}


def dtype_name(dtype: npt.DTypeLike) -> str:
    """The name in the text form, such as "f32", of that name or of a NumPy dtype."""
    if isinstance(dtype, str) and dtype in NUMPY_DTYPES:
        return dtype
    try:
        return _DTYPE_NAMES[np.dtype(dtype).newbyteorder("=")]
    except (KeyError, TypeError):
        raise Error(f"no tensor has the dtype {dtype!r}") from None


def _dimension(size: int | None) -> int | None:
    if size is not None and not (hasattr(size, "__index__") and 0 <= size < 2**63):
        raise Error(f"a dimension is a size, or None if only a run will tell; got {size!r}")
    return None if size is None else operator.index(size)


class _TextForm:
    def __str__(self) -> str:
        from oarlock.ir._encoding import text_of

        return text_of(self)


@dataclass(frozen=True, init=False)
class TensorType(_TextForm):
    """`f32[?,3]` is `TensorType("f32", (None, 3))`. A NumPy dtype may stand for the name.

    In a shape rule, `contents` holds the elements of a `$` operand if they are known.
    """

    dtype: str
    shape: Shape
    contents: npt.NDArray[Any] | None = field(compare=False, repr=False)

    def __init__(
        self,
        dtype: npt.DTypeLike,
        shape: Iterable[int | None] = (),
        contents: npt.NDArray[Any] | None = None,
    ) -> None:
        object.__setattr__(self, "dtype", dtype_name(dtype))
        object.__setattr__(self, "shape", tuple(map(_dimension, shape)))
        object.__setattr__(self, "contents", contents)


@dataclass(frozen=True)
class ListType(_TextForm):
    """`list<element>`"""

    element: Type


@dataclass(frozen=True)
class DialectType(_TextForm):
    """`!name<parameters>`. If the first parameter is a tensor type, its values are such tensors."""

    name: str
    parameters: tuple[Any, ...] = ()

    @property
    def dtype(self) -> str:
        return require_tensor(self).dtype

    @property
    def shape(self) -> Shape:
        return require_tensor(self).shape


@dataclass(frozen=True)
class DialectAttribute(_TextForm):
    """`#name<parameters>`"""

    name: str
    parameters: tuple[Any, ...] = ()


class Array(tuple[Any, ...]):
    """An attribute that holds attributes. A plain sequence of numbers is `ints` or `floats`."""


Type = TensorType | ListType | DialectType


def tensor_type_of(of: Type) -> TensorType | None:
    inner = of.parameters[0] if isinstance(of, DialectType) and of.parameters else of
    return inner if isinstance(inner, TensorType) else None


def require_tensor(of: Type) -> TensorType:
    if tensor := tensor_type_of(of):
        return tensor
    raise Error(f"{of} is not a tensor")
