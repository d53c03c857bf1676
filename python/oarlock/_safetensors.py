"""The safetensors format: a u64 length, a JSON table of that length, and the elements."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from oarlock._error import Error

if TYPE_CHECKING:
    import numpy.typing as npt

_MAX_TABLE_BYTES = 100_000_000  # The format's own limit.
# Paddle holds bfloat16 in uint16 arrays, so that is what a uint16 array is written as.
_DTYPES = {
    "BF16": "u2", "BOOL": "?", "C64": "c8", "F16": "f2", "F32": "f4", "F64": "f8", "I8": "i1",
    "I16": "i2", "I32": "i4", "I64": "i8", "U8": "u1", "U16": "u2", "U32": "u4", "U64": "u8",
}  # fmt: skip


def looks_like_safetensors(head: bytes) -> bool:
    return head[8:9] == b"{" and int.from_bytes(head[:8], "little") <= _MAX_TABLE_BYTES


def read_safetensors(file: IO[bytes]) -> dict[str, npt.NDArray[Any]]:
    try:
        table = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        table.pop("__metadata__", None)
        start = file.tell()
        size = file.seek(0, os.SEEK_END) - start
        file.seek(start)
        tensors = dict.fromkeys(table, np.empty(0))
        for name in sorted(table, key=lambda name: table[name]["data_offsets"]):
            entry = table[name]
            if entry["dtype"] not in _DTYPES:
                raise Error(
                    f"{name!r} has the dtype {entry['dtype']}, which NumPy lacks", "unsupported"
                )
            dtype = np.dtype(_DTYPES[entry["dtype"]])
            begin, end = entry["data_offsets"]
            fits = end - begin == math.prod(map(int, entry["shape"])) * dtype.itemsize
            if not fits or begin != file.tell() - start or end > size:
                raise ValueError(f"the bytes of {name!r} are not where its entry says")
            tensors[name] = np.empty(entry["shape"], dtype)
            file.readinto(tensors[name].reshape(-1).view(np.uint8))  # type: ignore[attr-defined]
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise Error(f"the safetensors file is truncated or corrupt: {error}") from None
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
    file.write(len(text).to_bytes(8, "little") + text)
    for _, array in ordered:
        file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
