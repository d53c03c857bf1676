"""`paddle.save` and `paddle.load`, with NumPy arrays for tensors."""

from __future__ import annotations

import codecs
import contextlib
import io
import os
import pickle
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Mapping
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from oarlock import _core
from oarlock._error import Error
from oarlock._files import naming, replacing, user_path
from oarlock._plain_data import check_structure, checked_key, element_count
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
    b"<!": "this is a web page; download the raw file",
}


def _is_tensor(value: object) -> bool:
    return hasattr(value, "__array__") and not isinstance(value, np.generic | type)


def _check_plain(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biufcSU":
        raise Error(f"an array of dtype {dtype} is not plain data")


def _as_array(tensor: Any) -> npt.NDArray[Any]:
    # A bfloat16 oarlock.Tensor would convert to float32.
    is_bfloat = hasattr(tensor, "numpy") and str(getattr(tensor, "dtype", "")) == "bfloat16"
    array = np.asarray(tensor.numpy() if is_bfloat else tensor)
    if array.dtype.name == "bfloat16":
        return array.view(np.uint16)
    _check_plain(array.dtype)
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
        elif isinstance(value, np.number | np.bool_ | np.character | np.dtype):
            _check_plain(value if isinstance(value, np.dtype) else value.dtype)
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
    if isinstance(file, str | os.PathLike):
        path = user_path(file)
        with naming(os.fsdecode(file)):
            if not os.path.basename(file):
                raise Error("the path lacks a file's name")
            with replacing(path) if for_writing else path.open("rb") as opened:
                yield opened
    elif hasattr(file, "write" if for_writing else "read") and not isinstance(file, io.TextIOBase):
        with naming("the stream"):
            yield file
    else:
        raise Error(f"expected a path or a binary stream, got {type(file).__name__}")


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
            check_structure(obj)
            try:
                _Pickler(file, protocol).dump(obj)
            except (OverflowError, pickle.PicklingError) as error:
                raise Error(f"it cannot be pickled with protocol {protocol}: {error}") from None


def _take(state: dict[Any, Any], names: Any) -> list[Any]:
    return [state.pop(checked_key(name)) for name in names]


def _join_split_arrays(state: dict[Any, Any]) -> None:
    """Under protocols 2 and 3 Paddle cuts arrays of more than 1 GiB into slices."""
    try:
        table = state.pop(_SPLIT_ARRAYS, {})
        slices = {key: _take(state, split["slices"]) for key, split in table.items()}
        every = [part for parts in slices.values() for part in parts]
        if len({id(part) for part in every if isinstance(part, np.ndarray)}) != len(every):
            raise ValueError("a slice is no array of its own")
        for key, parts in slices.items():
            shape = table[key]["OriginShape"]
            if len({part.dtype for part in parts}) != 1:
                raise ValueError("the slices of an array have no one dtype")
            state[key] = np.concatenate(parts).reshape(element_count(shape)).reshape(shape)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Error(f"its table of split arrays is corrupt: {error!s:.200}") from None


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
    if isinstance(path, str | os.PathLike) and not os.path.isfile(user_path(path)):
        folder = user_path(path)
        program = load_program(
            folder / (model_filename or ""), params_filename and folder / params_filename
        )
        return {
            entry.name: _as_array(program.parameter(entry.name)) for entry in program.parameters
        }
    with _opened(path, for_writing=False) as file:
        return _read(file, keep_name_table)
