"""A handle has a LoD, and a session has its offsets as another tensor, NAME.lod."""

import numpy as np
import numpy.typing as npt

from oarlock._error import Error
from oarlock._records import TensorInfo
from oarlock.inference._values import Lod, Value

ENDING = ".lod"
ABSENT = np.empty(0, np.int64)


def split_offsets(infos: list[TensorInfo]) -> tuple[dict[str, TensorInfo], set[str]]:
    """The model's own tensors by name, and the names of those that have offsets."""
    names = {info.name for info in infos}
    with_lod = {name for name in names if name + ENDING in names}
    offsets = {name + ENDING for name in with_lod}
    return {info.name: info for info in infos if info.name not in offsets}, with_lod


def offsets_of(name: str, value: Value) -> npt.NDArray[np.int64]:
    if not value.lod:
        raise Error(f"input {name!r} is a batch of sequences: call set_lod before run")
    if len(value.lod) > 1:
        raise Error(f"input {name!r} has {len(value.lod)} levels of LoD, not one", "unsupported")
    offsets, rows = list(value.lod[0]), value.shape[0] if value.shape else 0
    if offsets[:1] != [0] or offsets[-1] != rows or offsets != sorted(offsets):
        raise Error(f"the LoD of input {name!r} must rise from 0 to its {rows} rows; got {offsets}")
    return np.array(offsets, np.int64)


def from_offsets(offsets: npt.NDArray[np.int64]) -> Lod:
    return (tuple(offsets.tolist()),) if offsets.size else ()
