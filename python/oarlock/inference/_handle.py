"""Handles to a predictor's inputs and outputs."""

import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy.typing as npt

from oarlock._error import Error
from oarlock._records import TensorInfo
from oarlock.inference._enums import DataType, data_type_of
from oarlock.inference._host_tensor import as_array
from oarlock.inference._values import Value, Values


class Tensor:
    """A handle. It may be taken before a run, kept, and used by any thread."""

    def __init__(self, info: TensorInfo, values: Values, is_input: bool) -> None:
        self._info, self._values, self._is_input = info, values, is_input

    def __repr__(self) -> str:
        return f"{'input' if self._is_input else 'output'} {self._info.name!r}"

    def _get(self) -> Value:
        return (self._values.input if self._is_input else self._values.output)(self._info.name)

    def _set(self, **fields: Any) -> None:
        if not self._is_input:
            raise Error(f"{self} cannot be changed")
        self._values.set_input(self._info.name, self._get()._replace(**fields))

    def copy_from_cpu(self, data: npt.ArrayLike) -> None:
        """Copies `data`, and takes its shape."""
        self.share_external_data(as_array(data, repr(self)).copy())

    def share_external_data(self, data: npt.ArrayLike) -> None:
        """Makes no copy: a run reads what `data` holds by then."""
        array = as_array(data, repr(self))
        self._set(shape=array.shape, array=array)

    def copy_to_cpu(self) -> npt.NDArray[Any]:
        array = self._get().array
        if array is None:
            remedy = "copy_from_cpu" if self._is_input else "run"
            raise Error(f"{self} holds no data: call {remedy} first")
        return array.copy()

    def reshape(self, shape: Iterable[int]) -> None:
        """Keeps the data if it fills the new shape."""
        try:
            sizes = tuple(map(operator.index, shape))
        except TypeError:
            raise Error(f"the shape of {self} must be a list of integers; got {shape!r}") from None
        array = self._get().array
        if array is not None and min(sizes, default=0) >= 0 and array.size == math.prod(sizes):
            self._set(shape=sizes, array=array.reshape(sizes))
        else:
            self._set(shape=sizes, array=None)

    def shape(self) -> list[int]:
        return list(self._get().shape)

    def type(self) -> DataType:
        array = self._get().array
        return data_type_of(self._info.dtype if array is None else array.dtype)

    def set_lod(self, lod: Iterable[Iterable[int]]) -> None:
        """Takes the offsets of each level: [[0, 2, 5]] for sequences of 2 and 3 rows."""
        try:
            levels = tuple(tuple(map(operator.index, level)) for level in lod)
        except TypeError:
            raise Error(f"the LoD of {self} must be lists of integers; got {lod!r}") from None
        self._set(lod=levels)

    def lod(self) -> list[list[int]]:
        return [list(level) for level in self._get().lod]
