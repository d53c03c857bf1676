"""Reading Paddle's pickles without calling anything that they name.

This is a pickle machine of its own, which knows plain data and NumPy arrays. A global is only ever
a name, matched against the few patterns that NumPy and Paddle write.
"""

from __future__ import annotations

import math
import os
import pickletools
import re
from collections import OrderedDict
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from oarlock._error import Error

_LARGE_BYTES = 4096
_GLOBALS = {
    "numpy.core.multiarray._reconstruct": "array",
    "numpy._core.multiarray._reconstruct": "array",
    "numpy.core.multiarray.scalar": "scalar",
    "numpy._core.multiarray.scalar": "scalar",
    "numpy.core.numeric._frombuffer": "buffer",
    "numpy._core.numeric._frombuffer": "buffer",
    "numpy.ndarray": "ndarray",
    "numpy.dtype": "dtype",
    "_codecs.encode": "encode",
    "collections.OrderedDict": "OrderedDict",
    **{
        f"{module}.{name}": name
        for module in ("builtins", "__builtin__")
        for name in ("bytes", "complex", "eval", "frozenset", "set", "tuple")
    },
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_LITERALS = re.compile(r"(SHORT_)?(BIN)?(INT|LONG|FLOAT|STRING|UNICODE|BYTES|BYTEARRAY)\d?")


@dataclass(frozen=True)
class _Global:
    name: str


@dataclass(eq=False)
class _Unbuilt:
    """An array or a dtype, which a pickle first makes and later gives its state."""

    dtype_code: str | None = None
    built: Any = None


class _Reader:
    """Refuses lengths past the end, and reads large blocks into memory that an array can own."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.readline = file.readline
        start = file.tell()
        self._end = file.seek(0, os.SEEK_END)
        file.seek(start)

    def read(self, size: int) -> bytes | bytearray:
        if size < _LARGE_BYTES:
            return self._file.read(size)
        if size > self._end - self._file.tell():
            raise ValueError("it ends too early")
        block = bytearray(size)
        self._file.readinto(block)  # type: ignore[attr-defined]
        return block


def _as_bytes(data: Any) -> bytes | bytearray:
    # Python 2 wrote bytes as strings.
    if isinstance(data, str):
        return bytearray(data, "latin1")
    if isinstance(data, bytes | bytearray):
        return data
    raise ValueError("an array's elements are not bytes")


def _array(data: Any, dtype: Any, shape: Any, is_fortran: bool) -> Any:
    if not isinstance(dtype, np.dtype) or not all(type(n) is int and n >= 0 for n in shape):
        raise ValueError("an array has no valid dtype and shape")
    block = _as_bytes(data)
    if len(block) != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"{len(block)} bytes are not an array of {dtype} and shape {shape}")
    array = np.frombuffer(block, dtype).reshape(shape, order="F" if is_fortran else "C")
    return array.astype(dtype.newbyteorder("="), copy=not array.flags.writeable)


def _key(value: Any) -> Any:
    # Hashing a deeply nested tuple would overflow the interpreter's stack.
    if isinstance(value, tuple) and any(isinstance(item, tuple | frozenset) for item in value):
        raise ValueError("a key is a nested tuple")
    return value


def _plain(value: Any) -> Any:
    """The value as a container holds it."""
    if isinstance(value, _Global | _Unbuilt):
        raise ValueError("it holds a class or a function as a value")
    return bytes(value) if isinstance(value, bytearray) else value


def _tuple(items: list[Any]) -> Any:
    match items:
        case [str(), np.ndarray() as tensor]:  # Paddle's form of a named tensor.
            return tensor
    return tuple(items)


def _reduce(function: Any, arguments: Any) -> Any:
    name = function.name if isinstance(function, _Global) else "a value"
    match name, arguments:
        case "array", (_Global("ndarray"), _, _):
            return _Unbuilt()
        case "dtype", (str(code), _, _):
            if not re.fullmatch(r"[biufcSU]\d{1,6}", code):
                raise Error(f"it holds an array of dtype {code!r}, which is not plain data")
            return _Unbuilt(code)
        case "scalar", (dtype, data):
            return _array(data, dtype, (), False)[()]
        case "buffer", (data, dtype, tuple(shape), str(order)):
            return _array(data, dtype, shape, order == "F")
        case "encode", (str(text), "latin1"):
            return _as_bytes(text)
        case "bytes", ():
            return b""
        case "complex", (float(real), float(imaginary)):
            return complex(real, imaginary)
        case "OrderedDict", ():
            return OrderedDict()
        case "OrderedDict", (list(pairs),):
            return OrderedDict((_key(key), value) for key, value in pairs)
        case (("set" | "frozenset"), (list(items),)):
            return (set if name == "set" else frozenset)(map(_key, items))
        # A Tensor, and a DenseTensor.
        case ("tuple", (np.ndarray() as tensor,)) | (
            "eval",
            ("data", {"data": np.ndarray() as tensor}),
        ):
            return tensor
    raise Error(f"it would call {name} in a way that no checkpoint does")


def _build(target: Any, state: Any) -> Any:
    match target, state:
        case _Unbuilt(None), (int(), tuple(shape), dtype, is_fortran, data):
            target.built = _array(data, dtype, shape, bool(is_fortran))
        case _Unbuilt(str(code)), (int(), ("<" | ">" | "|" | "=") as order, None, None, None, *_):
            target.built = np.dtype(order + code)
        case OrderedDict(), dict():  # Attributes, such as the metadata of a state dict.
            return target
        case _:
            raise Error("it would set an object's state in a way that no checkpoint does")
    return target.built


def _global(module: Any, name: Any) -> _Global:
    if not isinstance(module, str) or not isinstance(name, str):
        raise ValueError("a global's name is not text")
    if f"{module}.{name}" not in _GLOBALS:
        raise Error(f"it names {module}.{name}; only plain data and arrays are read", "unsupported")
    return _Global(_GLOBALS[f"{module}.{name}"])


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def _pop(self, count: int | None = None) -> list[Any]:
        """The last `count` items, or those since the last mark."""
        start = self._marks.pop() if count is None else len(self.stack) - count
        if start < 0:
            raise ValueError("its stack is empty")
        items = self.stack[start:]
        del self.stack[start:]
        return items

    def _add(self, kind: type, items: list[Any]) -> None:
        target = self.stack[-1]
        if not isinstance(target, kind):
            raise ValueError(f"it adds items to what is no {kind.__name__}")
        values = map(_plain, items)
        if isinstance(target, dict):
            target.update((_key(key), value) for key, value in zip(values, values, strict=True))
        elif isinstance(target, set):
            target.update(map(_key, values))
        elif isinstance(target, list):
            target.extend(values)

    def step(self, opcode: str, argument: Any) -> None:
        push = self.stack.append
        match opcode:
            case "MEMOIZE" | "PUT" | "BINPUT" | "LONG_BINPUT":
                self._memo[len(self._memo) if argument is None else argument] = self.stack[-1]
            case "GET" | "BINGET" | "LONG_BINGET":
                value = self._memo[argument]
                push(value.built if isinstance(value, _Unbuilt) else value)
            case "MARK":
                self._marks.append(len(self.stack))
            case "EMPTY_DICT" | "EMPTY_LIST" | "EMPTY_SET" | "EMPTY_TUPLE":
                push({"DICT": dict, "LIST": list, "SET": set, "TUPLE": tuple}[opcode[6:]]())
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                push(_tuple(self._pop(int(opcode[5]) if opcode[5:] else None)))
            case "FROZENSET":
                push(frozenset(map(_key, self._pop())))
            case "APPEND" | "APPENDS":
                self._add(list, self._pop(1 if opcode == "APPEND" else None))
            case "SETITEM" | "SETITEMS":
                self._add(dict, self._pop(2 if opcode == "SETITEM" else None))
            case "ADDITEMS":
                self._add(set, self._pop())
            case "GLOBAL":
                push(_global(*argument.split(" ", 1)))
            case "STACK_GLOBAL":
                push(_global(*self._pop(2)))
            case "REDUCE":
                push(_reduce(*self._pop(2)))
            case "BUILD":
                push(_build(*self._pop(2)))
            case "PROTO" | "FRAME" | "STOP" | "READONLY_BUFFER":
                pass
            case _ if opcode in _CONSTANTS:
                push(_CONSTANTS[opcode])
            case _ if _LITERALS.fullmatch(opcode):
                push(argument)
            case _:
                raise Error(f"it uses {opcode}; only plain data and arrays are read", "unsupported")


def unpickle(file: IO[bytes]) -> Any:
    """Reads one pickle, and leaves the file just after it."""
    machine = _Machine()
    try:
        for opcode, argument, _ in pickletools.genops(_Reader(file)):  # type: ignore[arg-type]
            machine.step(opcode.name, argument)
        return _plain(machine.stack.pop())
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise Error(f"the pickle is truncated or corrupt: {error}") from None
