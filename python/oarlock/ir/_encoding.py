"""Between plain values and the host's strings, types, attributes and tensors."""

import numbers
import struct
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from oarlock import _ir
from oarlock._error import Error
from oarlock.ir._types import (
    NUMPY_DTYPES,
    Array,
    DialectAttribute,
    DialectType,
    ListType,
    Shape,
    TensorType,
    Type,
    dtype_name,
)

# The values of OAR_ATTR_ and OAR_TYPE_ in the C ABI.
_BOOL, _INT, _FLOAT, _STRING, _INTS, _FLOATS, _TYPE, _ARRAY, _DIALECT = range(1, 10)
_TENSOR_TYPE, _LIST_TYPE = 1, 2
_UNKNOWN_DIM = -1


def encode(text: str) -> bytes:
    """Names in a model need not be UTF-8. As with file names, stray bytes survive both ways."""
    if not isinstance(text, str):
        raise Error(f"expected a string, got {text!r}")
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def to_dims(shape: Shape) -> list[int]:
    return [_UNKNOWN_DIM if size is None else size for size in shape]


def read_type(address: int) -> Type:
    kind, dtype, dims, element, name, parameters = _ir.type_info(address)
    if kind == _TENSOR_TYPE:
        return TensorType(dtype, (None if size == _UNKNOWN_DIM else size for size in dims))
    if kind == _LIST_TYPE:
        return ListType(read_type(element))
    return DialectType(name, read_attrs(parameters))


def make_type(context: int, given: Type) -> int:
    if isinstance(given, TensorType):
        return _ir.tensor_type(context, given.dtype, to_dims(given.shape))
    if isinstance(given, ListType):
        return _ir.list_type(context, make_type(context, given.element))
    if isinstance(given, DialectType):
        parameters = [make_attr(context, parameter) for parameter in given.parameters]
        return _ir.dialect_type(context, encode(given.name), parameters)
    raise Error(f"expected a type, such as TensorType('f32', (None, 3)); got {given!r}")


def read_attrs(addresses: Iterable[int]) -> tuple[Any, ...]:
    return tuple(map(read_attr, addresses))


def read_attr(address: int) -> Any:
    kind, data = _ir.attr_info(address)
    if kind == _STRING:
        return decode(data)
    code = "d" if kind in (_FLOAT, _FLOATS) else "q" if kind < _TYPE else "Q"
    items = struct.unpack(f"{len(data) // 8}{code}", data)
    if kind == _TYPE:
        return read_type(items[0])
    if kind == _ARRAY:
        return Array(read_attrs(items))
    if kind == _DIALECT:
        return DialectAttribute(read_attr(items[0]), read_attrs(items[1:]))
    return bool(items[0]) if kind == _BOOL else items[0] if kind in (_INT, _FLOAT) else items


def _is_number(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def make_attr(context: int, value: Any) -> int:
    def new(kind: int, code: str, items: Sequence[Any]) -> int:
        try:
            return _ir.attr_new(context, kind, struct.pack(f"{len(items)}{code}", *items))
        except struct.error:
            raise Error(f"{value!r} does not fit in 64 bits") from None

    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str):
        return _ir.attr_new(context, _STRING, encode(value))
    if isinstance(value, numbers.Integral):
        return new(_BOOL if isinstance(value, bool) else _INT, "q", [value])
    if isinstance(value, numbers.Real):
        return new(_FLOAT, "d", [value])
    if isinstance(value, Type):
        return new(_TYPE, "Q", [make_type(context, value)])
    if isinstance(value, DialectAttribute):
        parts = (value.name, *value.parameters)
        return new(_DIALECT, "Q", [make_attr(context, part) for part in parts])
    if not isinstance(value, list | tuple | range):
        raise Error(f"an attribute is a number, a string, a type or a sequence; got {value!r}")
    if isinstance(value, Array) or not all(_is_number(item, numbers.Real) for item in value):
        return new(_ARRAY, "Q", [make_attr(context, item) for item in value])
    if all(_is_number(item, numbers.Integral) for item in value):
        return new(_INTS, "q", value)
    return new(_FLOATS, "d", value)


def text_of(value: Any) -> str:
    """The text form of a type or an attribute, which its dialect verifies on the way."""
    draft = _ir.Draft()
    context = _ir.program_context(_ir.builder_program(draft.builder()))
    # The host prints types, and with them their parameters.
    text = decode(_ir.type_text(make_type(context, DialectType("builtin.text", (value,)))))
    return text.removeprefix("!builtin.text<").removesuffix(">")


def to_array(variable: _ir.Variable) -> npt.NDArray[Any]:
    """Read-only, and keeps the variable alive."""
    dtype, dims = variable.describe()
    return np.frombuffer(memoryview(variable), NUMPY_DTYPES[dtype]).reshape(dims)


def to_variable(value: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> _ir.Variable:
    """A copy. The elements of a bf16 tensor must be given as their bits."""
    array = np.asarray(value)
    name = dtype_name(array.dtype if dtype is None else dtype)
    if name == "bf16" and array.dtype != np.uint16:
        raise Error(f"the elements of a bf16 tensor are given as uint16 bits, not {array.dtype}")
    dense = np.ascontiguousarray(array, NUMPY_DTYPES[name])
    return _ir.Variable(name, array.shape, dense.reshape(-1).view(np.uint8))
