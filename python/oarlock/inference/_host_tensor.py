"""The tensors that `Predictor.run` takes and gives."""

from typing import Any

import numpy as np
import numpy.typing as npt

from oarlock._error import Error


def as_array(data: Any, what: str) -> npt.NDArray[Any]:
    """Shares the memory of `data` if it has any."""
    try:
        only_dlpack = hasattr(data, "__dlpack__") and not hasattr(data, "__array__")
        array = np.from_dlpack(data) if only_dlpack else np.asarray(data)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Error(f"{what} needs an array in host memory: {error}") from error
    if array.dtype.kind not in "biufc":
        raise Error(f"{what} needs numbers; got {type(data).__name__} of {array.dtype}")
    return array


class HostTensor:
    """Carries an array as a `paddle.Tensor` does, and has no operators."""

    def __init__(self, array: npt.NDArray[Any]) -> None:
        self._array = array

    def __repr__(self) -> str:
        return f"HostTensor({self._array!r})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return self._array.astype(self._array.dtype if dtype is None else dtype, copy=bool(copy))

    @property
    def shape(self) -> list[int]:
        return list(self._array.shape)

    def numpy(self) -> npt.NDArray[Any]:
        return self._array.copy()


def to_tensor(data: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> HostTensor:
    """Copies `data`. Python's floats become float32, as in Paddle."""
    array = as_array(data, "to_tensor")
    if dtype is None:
        is_python_float = array.dtype == np.float64 and not hasattr(data, "__array__")
        dtype = np.float32 if is_python_float else array.dtype
    try:
        return HostTensor(array.astype(dtype))
    except TypeError:
        raise Error(f"to_tensor does not know the dtype {dtype!r}") from None
