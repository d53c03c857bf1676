"""The safetensors format: a u64 length, a JSON table of that length, and the elements."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from oarlock._error import Error
from oarlock._files import bytes_left, fill
from oarlock._plain_data import element_count

if TYPE_CHECKING:
    import numpy.typing as npt

_LARGEST_TABLE_OF_THE_FORMAT = 100_000_000
# Over 100,000 tensors. Parsed JSON can take 25 times its size.
_MAX_TABLE_MIB = 16
# Paddle holds bfloat16 in uint16 arrays, so that is what a uint16 array is written as.
_DTYPES = {
    "BF16": "u2", "BOOL": "?", "C64": "c8", "F16": "f2", "F32": "f4", "F64": "f8", "I8": "i1",
    "I16": "i2", "I32": "i4", "I64": "i8", "U8": "u1", "U16": "u2", "U32": "u4", "U64": "u8",
}  # fmt: skip


def looks_like_safetensors(head: bytes) -> bool:
    return head[8:9] == b"{" and int.from_bytes(head[:8], "little") <= _LARGEST_TABLE_OF_THE_FORMAT


def _check_table_size(size: int) -> None:
    if size > _MAX_TABLE_MIB << 20:
        raise Error(f"its table of tensors is above the limit of {_MAX_TABLE_MIB} MiB")


def _parse_entry(name: str, entry: Any) -> tuple[int, int, str, np.dtype[Any], list[int]]:
    match entry:
        case {"dtype": str(code), "shape": shape, "data_offsets": [int(begin), int(end)]}:
            if code not in _DTYPES:
                raise Error(
                    f"{name!r:.200} has the dtype {code!r:.50}, which NumPy lacks", "unsupported"
                )
            dtype = np.dtype(_DTYPES[code])
            if end - begin != element_count(shape) * dtype.itemsize:
                raise ValueError(f"the bytes of {name!r} do not fill its shape")
            return begin, end, name, dtype, shape
    raise ValueError(f"{name!r} lacks a dtype, a shape or two offsets")


def read_safetensors(file: IO[bytes]) -> dict[str, npt.NDArray[Any]]:
    table_size = int.from_bytes(file.read(8), "little")
    _check_table_size(table_size)
    try:
        if table_size > bytes_left(file):
            raise ValueError("it ends inside its table")
        table = json.loads(file.read(table_size))
        table.pop("__metadata__", None)
        tensors = dict.fromkeys(table, np.empty(0))
        position, size = 0, bytes_left(file)
        for begin, end, name, dtype, shape in sorted(map(_parse_entry, table, table.values())):
            if begin != position or end > size:
                raise ValueError(f"the bytes of {name!r} are not where its entry says")
            tensors[name] = np.empty(shape, dtype)
            fill(tensors[name].reshape(-1).view(np.uint8), file)
            position = end
    except (ValueError, RecursionError) as error:
        raise Error(f"the safetensors file is truncated or corrupt: {error!s:.300}") from None
    return tensors


def write_safetensors(tensors: Mapping[str, npt.NDArray[Any]], file: IO[bytes]) -> None:
    names = {np.dtype(code): name for name, code in _DTYPES.items() if name != "U16"}
    table = {}
    offset = 0
    # The widest come first, which keeps every tensor aligned.
    ordered = sorted(tensors.items(), key=lambda item: -item[1].itemsize)
    for name, array in ordered:
        if array.dtype not in names or name == "__metadata__":
            raise Error(f"safetensors cannot hold {name!r}, of dtype {array.dtype}", "unsupported")
        span = [offset, offset := offset + array.nbytes]
        table[name] = {"dtype": names[array.dtype], "shape": array.shape, "data_offsets": span}
    text = json.dumps({name: table[name] for name in tensors}).encode()
    text += b" " * (-len(text) % 8)
    _check_table_size(len(text))
    file.write(len(text).to_bytes(8, "little") + text)
    for _, array in ordered:
        file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
