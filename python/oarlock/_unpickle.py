"""Reading Paddle's pickles without calling anything that they name.

This is a pickle machine of its own, which knows plain data and NumPy arrays. A global is only ever
a name, matched against the few patterns that NumPy and Paddle write.
"""

from __future__ import annotations

import pickletools
import re
import sys
from collections import OrderedDict
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from oarlock._error import Error
from oarlock._files import bytes_left, fill
from oarlock._plain_data import check_structure, checked_key, element_count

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
_EMPTY = {"EMPTY_DICT": dict, "EMPTY_LIST": list, "EMPTY_SET": set, "EMPTY_TUPLE": tuple}
_LITERALS = frozenset(
    """BINBYTES BINBYTES8 BINFLOAT BININT BININT1 BININT2 BINSTRING BINUNICODE BINUNICODE8
    BYTEARRAY8 INT LONG1 LONG4 SHORT_BINBYTES SHORT_BINSTRING SHORT_BINUNICODE""".split()
)


@dataclass(frozen=True)
class _Global:
    name: str


@dataclass(eq=False)
class _Unbuilt:
    """An array or a dtype, which a pickle first makes and later gives its state."""

    dtype_code: str | None = None
    built: Any = None


class _Arguments(tuple[Any, ...]):
    """A tuple that is not plain data as it stands. Most go to a call, and need never be."""


class _Reader:
    """Refuses lengths past the end, and reads large blocks into memory that an array can own."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.readline = file.readline
        self._end = file.tell() + bytes_left(file)

    def read(self, size: int) -> bytes | bytearray:
        if size < _LARGE_BYTES:
            return self._file.read(size)
        if size > self._end - self._file.tell():
            raise ValueError("it ends too early")
        block = bytearray(size)
        fill(block, self._file)
        return block


def _global(module: Any, name: Any) -> _Global:
    if not isinstance(module, str) or not isinstance(name, str):
        raise ValueError("a global's name is not text")
    full_name = f"{module}.{name}"
    if full_name not in _GLOBALS:
        raise Error(
            f"it names {full_name!r:.200}; only plain data and arrays are read", "unsupported"
        )
    return _Global(_GLOBALS[full_name])


class _Objects:
    """Makes what calls would, at a cost in proportion to the file's size."""

    def __init__(self, file_size: int) -> None:
        # Under protocol 2 an array's elements are first decoded, and then used.
        self._allowance = 2 * file_size
        # By the original's id, which stays taken while the original is held here.
        self._made_plain: dict[int, tuple[Any, object]] = {}

    def _use(self, contents: Any) -> Any:
        """Two bytes of a pickle can ask for another copy of anything that came before."""
        self._allowance -= len(contents)
        if self._allowance < 0:
            raise Error("it copies its own contents again and again, as no checkpoint does")
        return contents

    def _bytes(self, data: Any) -> bytes | bytearray:
        if not isinstance(data, str | bytes | bytearray):
            raise ValueError("an array's elements are not bytes")
        self._use(data)
        # Python 2 wrote bytes as strings.
        return bytearray(data, "latin1") if isinstance(data, str) else data

    def _array(self, data: Any, dtype: Any, shape: Any, is_fortran: bool) -> Any:
        if not isinstance(dtype, np.dtype):
            raise ValueError("an array has no dtype")
        block = self._bytes(data)
        if len(block) != element_count(shape) * dtype.itemsize:
            raise ValueError(f"{len(block)} bytes are not an array of {dtype} and shape {shape}")
        if dtype.kind == "U":
            if np.frombuffer(block, f"{dtype.byteorder}u4").max(initial=0) > sys.maxunicode:
                raise ValueError("an array of strings holds what is no character")
        array = np.frombuffer(block, dtype).reshape(shape, order="F" if is_fortran else "C")
        return array.astype(dtype.newbyteorder("="), copy=not array.flags.writeable)

    def plain(self, value: Any) -> Any:
        """The value as a container holds it."""
        if isinstance(value, _Global | _Unbuilt):
            raise ValueError("it holds a class or a function as a value")
        if not isinstance(value, bytearray | _Arguments):
            return value
        if id(value) not in self._made_plain:
            made = bytes(value) if isinstance(value, bytearray) else tuple(map(self.plain, value))
            self._made_plain[id(value)] = made, value
        return self._made_plain[id(value)][0]

    def make_tuple(self, items: list[Any]) -> Any:
        match items:
            case [str(), np.ndarray() as tensor]:  # Paddle's form of a named tensor.
                return tensor
        items = [self.plain(item) if isinstance(item, _Arguments) else item for item in items]
        is_plain = not any(isinstance(item, _Global | _Unbuilt | bytearray) for item in items)
        return tuple(items) if is_plain else _Arguments(items)

    def call(self, function: Any, arguments: Any) -> Any:
        name = function.name if isinstance(function, _Global) else "a value"
        match name, arguments:
            case "array", (_Global("ndarray"), _, _):
                return _Unbuilt()
            case "dtype", (str(code), _, _):
                if not re.fullmatch(r"[biufcSU][0-9]{1,6}", code):
                    raise Error(f"it holds an array of dtype {code!r:.50}, which is not plain data")
                return _Unbuilt(code)
            case "scalar", (np.dtype(itemsize=0) as dtype, _):
                return dtype.type()
            case "scalar", (dtype, data):
                return self._array(data, dtype, (), False)[()]
            case "buffer", (data, dtype, shape, "C" | "F" as order):
                return self._array(data, dtype, shape, order == "F")
            case "encode", (str(text), "latin1"):
                return self._bytes(text)
            case "bytes", ():
                return b""
            case "complex", (float(real), float(imaginary)):
                return complex(real, imaginary)
            case "OrderedDict", ():
                return OrderedDict()
            case "OrderedDict", (list(pairs),):
                return OrderedDict((checked_key(key), value) for key, value in self._use(pairs))
            case (("set" | "frozenset"), (list(items),)):
                return (set if name == "set" else frozenset)(map(checked_key, self._use(items)))
            # A Tensor, and a DenseTensor.
            case ("tuple", (np.ndarray() as tensor,)) | (
                "eval",
                ("data", {"data": np.ndarray() as tensor}),
            ):
                return tensor
        raise Error(f"it would call {name} in a way that no checkpoint does")

    def build(self, target: Any, state: Any) -> Any:
        match target, state:
            case _Unbuilt(None), (int(), shape, dtype, int(is_fortran), data):
                target.built = self._array(data, dtype, shape, bool(is_fortran))
            case _Unbuilt(str(code)), (int(), str("<" | ">" | "|" | "=") as order, None, None, *_):
                target.built = np.dtype(order + code)
            case OrderedDict(), dict():  # Attributes, such as the metadata of a state dict.
                return target
            case _:
                raise Error("it would set an object's state in a way that no checkpoint does")
        return target.built


class _Machine:
    def __init__(self, file_size: int) -> None:
        self._objects = _Objects(file_size)
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def _pop(self, count: int | None = None) -> list[Any]:
        """The last `count` items, or those since the last mark."""
        if count is None and not self._marks:
            raise ValueError("a mark is missing")
        start = self._marks.pop() if count is None else len(self._stack) - count
        if start < 0:
            raise ValueError("its stack is empty")
        items = self._stack[start:]
        del self._stack[start:]
        return items

    def _top(self) -> Any:
        if not self._stack:
            raise ValueError("its stack is empty")
        return self._stack[-1]

    def _add(self, kind: type, items: list[Any]) -> None:
        target = self._top()
        if not isinstance(target, kind):
            raise ValueError(f"it adds items to what is no {kind.__name__}")
        values = list(map(self._objects.plain, items))
        if isinstance(target, dict):
            if len(values) % 2:
                raise ValueError("a key has no value")
            target.update(zip(map(checked_key, values[::2]), values[1::2]))
        elif isinstance(target, set):
            target.update(map(checked_key, values))
        elif isinstance(target, list):
            target.extend(values)

    def step(self, opcode: str, argument: Any) -> None:
        push, objects = self._stack.append, self._objects
        match opcode:
            case _ if opcode in _LITERALS:
                push(argument)
            case "MEMOIZE" | "BINPUT" | "LONG_BINPUT":
                self._memo[len(self._memo) if argument is None else argument] = self._top()
            case "BINGET" | "LONG_BINGET":
                if argument not in self._memo:
                    raise ValueError("it refers to a value that it has not stored")
                value = self._memo[argument]
                push(value.built if isinstance(value, _Unbuilt) else value)
            case "MARK":
                self._marks.append(len(self._stack))
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                push(objects.make_tuple(self._pop(int(opcode[5]) if opcode[5:] else None)))
            case "FROZENSET":
                push(frozenset(checked_key(objects.plain(item)) for item in self._pop()))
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
                push(objects.call(*self._pop(2)))
            case "BUILD":
                push(objects.build(*self._pop(2)))
            case "PROTO" | "FRAME" | "STOP" | "READONLY_BUFFER":
                pass
            case _ if opcode in _CONSTANTS:
                push(_CONSTANTS[opcode])
            case _ if opcode in _EMPTY:
                push(_EMPTY[opcode]())
            case _:
                raise Error(f"it uses {opcode}; only plain data and arrays are read", "unsupported")

    def result(self) -> Any:
        value = self._objects.plain(self._top())
        check_structure(value)
        return value


def unpickle(file: IO[bytes]) -> Any:
    """Reads one pickle, and leaves the file just after it."""
    machine = _Machine(bytes_left(file))
    try:
        for opcode, argument, _ in pickletools.genops(_Reader(file)):  # type: ignore[arg-type]
            machine.step(opcode.name, argument)
        return machine.result()
    # A warning is raised where the application has made warnings errors.
    except (ValueError, TypeError, OverflowError, Warning) as error:
        raise Error(f"the pickle is truncated or corrupt: {error!s:.200}") from None
