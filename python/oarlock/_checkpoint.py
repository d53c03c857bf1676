"""`paddle.save` and `paddle.load`, with NumPy arrays for tensors."""

from __future__ import annotations

import codecs
import contextlib
import os
import pickle
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from oarlock import _core
from oarlock._atomic import replacing
from oarlock._error import Error
from oarlock._program import load_program
from oarlock._safetensors import looks_like_safetensors, read_safetensors, write_safetensors
from oarlock._unpickle import unpickle

if TYPE_CHECKING:
    import numpy.typing as npt

File = str | os.PathLike[str] | IO[bytes]

_NAME_TABLE = "StructuredToParameterName@@"
_SPLIT_ARRAYS = "UnpackBigParamInfor@@"
_MISTAKES = {
    b"version https://git-lfs": "this is a Git LFS pointer, not the file; run `git lfs pull`",
    b"PK\x03\x04": "this is a zip archive, or a PyTorch checkpoint",
    b"\x1f\x8b": "this is an archive; unpack it first",
}


def _is_tensor(value: object) -> bool:
    return hasattr(value, "__array__") and not isinstance(value, np.generic | type)


def _as_array(tensor: Any) -> npt.NDArray[Any]:
    array = np.asarray(tensor)
    if array.dtype.name == "bfloat16":
        return array.view(np.uint16)
    if array.dtype.kind not in "biufcSU":
        raise Error(f"an array of dtype {array.dtype} is not plain data")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


class _Pickler(pickle.Pickler):
    """Refuses what `load` would refuse, so that nothing is saved that cannot come back."""

    def __init__(self, file: IO[bytes], protocol: int) -> None:
        super().__init__(file, protocol)
        # What `pickle` itself calls on to write bytes and sets under the older protocols.
        self._helpers: set[Any] = {codecs.encode, bytes, set, frozenset}

    def reducer_override(self, value: Any) -> Any:
        reduced: Any
        if _is_tensor(value):
            reduced = _as_array(value).__reduce__()
            self._helpers.add(np.ndarray)
        elif isinstance(value, Mapping):
            reduced = OrderedDict, (), None, None, iter(value.items())
        elif isinstance(value, np.number | np.bool_ | np.str_ | np.dtype):
            reduced = value.__reduce__()
        elif isinstance(value, complex):
            reduced = complex, (value.real, value.imag)
        elif isinstance(value, Hashable) and value in self._helpers:
            return NotImplemented
        else:
            raise Error(
                f"a {type(value).__name__} is neither plain data, a tensor nor a state dict"
            )
        self._helpers.add(reduced[0])
        return reduced


@contextlib.contextmanager
def _opened(file: File, for_writing: bool) -> Iterator[IO[bytes]]:
    """Puts the file's name before every error."""
    is_path = isinstance(file, str | os.PathLike)
    name = os.fspath(file) if isinstance(file, str | os.PathLike) else "the stream"
    try:
        if is_path:
            path = Path(name).expanduser()
            with replacing(path) if for_writing else path.open("rb") as opened:
                yield opened
        elif hasattr(file, "write" if for_writing else "read"):
            yield file  # type: ignore[misc]
        else:
            raise Error(f"expected a path or a binary stream, got {type(file).__name__}")
    except Error as error:
        raise Error(f"{name}: {error}", error.code) from None
    except OSError as error:
        code = "not_found" if isinstance(error, FileNotFoundError) else "io"
        raise Error(f"{name}: {error.strerror or error}", code) from None


def save(
    obj: Any,
    path: File,
    protocol: int = 4,
    *,
    use_binary_format: bool = False,
    safetensors: bool = False,
) -> None:
    """Writes a state dict, a tensor, or any nesting of them and plain data, as `paddle.save` does.

    A path is written atomically. `use_binary_format` takes one tensor, and `safetensors` a dict.
    """
    with _opened(path, for_writing=True) as file:
        if protocol not in (2, 3, 4):
            raise Error(f"protocol is 2, 3 or 4, not {protocol!r}")
        if use_binary_format:
            if not _is_tensor(obj):
                raise Error(f"use_binary_format takes one tensor, not a {type(obj).__name__}")
            file.write(_core.write_tensor_stream([_as_array(obj)]))
        elif safetensors:
            if not isinstance(obj, Mapping) or not all(
                isinstance(key, str) and _is_tensor(value) for key, value in obj.items()
            ):
                raise Error("safetensors takes a dict from names to tensors")
            write_safetensors({key: _as_array(value) for key, value in obj.items()}, file)
        else:
            try:
                _Pickler(file, protocol).dump(obj)
            except (OverflowError, RecursionError, pickle.PicklingError) as error:
                raise Error(f"it cannot be pickled with protocol {protocol}: {error}") from None


def _join_split_arrays(state: dict[Any, Any]) -> None:
    """Under protocols 2 and 3 Paddle cuts arrays of more than 1 GiB into slices."""
    try:
        for key, split in state.pop(_SPLIT_ARRAYS, {}).items():
            state[key] = np.concatenate([state.pop(part) for part in split["slices"]]).reshape(
                split["OriginShape"]
            )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Error(f"its table of split arrays is corrupt: {error}") from None


def _read(file: IO[bytes], keep_name_table: bool) -> Any:
    start = file.tell()
    head = file.read(32)
    file.seek(start)
    if looks_like_safetensors(head):
        return read_safetensors(file)
    if head.startswith(b"\x80"):
        loaded = unpickle(file)
        if isinstance(loaded, dict):
            _join_split_arrays(loaded)
            if not keep_name_table:
                loaded.pop(_NAME_TABLE, None)
        return loaded
    if head.startswith(bytes(4)):
        tensors = _core.read_tensor_stream(file.read())
        if len(tensors) != 1:
            raise Error(
                f"it holds {len(tensors)} tensors without names; load the model that they belong to"
            )
        return tensors[0]
    for magic, cause in _MISTAKES.items():
        if head.startswith(magic):
            raise Error(cause)
    raise Error(
        "it is no pickle, tensor or safetensors file; for a model, use load_program"
        if head
        else "the file is empty"
    )


def load(
    path: File,
    *,
    return_numpy: bool = True,
    keep_name_table: bool = False,
    safetensors: bool = False,
    model_filename: str | None = None,
    params_filename: str | None = None,
) -> Any:
    """Reads what `paddle.save` or `save` wrote. Nothing that the file names is ever called.

    Tensors come back as NumPy arrays whatever `return_numpy` says, and bfloat16 as uint16. The
    contents tell the format, so `safetensors` is not needed. The folder or prefix of an inference
    model gives its parameters by name.
    """
    if isinstance(path, str | os.PathLike) and not Path(path).expanduser().is_file():
        folder = Path(path)
        program = load_program(
            folder / (model_filename or ""), params_filename and folder / params_filename
        )
        return {
            entry.name: _as_array(program.parameter(entry.name)) for entry in program.parameters
        }
    with _opened(path, for_writing=False) as file:
        return _read(file, keep_name_table)
