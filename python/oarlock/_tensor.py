"""The Tensor class, and making tensors from arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from oarlock import _eager
from oarlock._dtypes import BY_SHORT_NAME, short_name
from oarlock._plugins import load_entry_points
from oarlock._tensor_errors import ArgumentError, DTypeError

functions = _eager.functions

_HOST, _CUDA, _ROCM, _CUDA_MANAGED = 1, 2, 10, 13
# DLPack's numbers for the default stream, which every run on a device follows.
_DEFAULT_STREAMS = {_CUDA: 1, _CUDA_MANAGED: 1, _ROCM: 0}


class Tensor(_eager.TensorBase):
    """An array on the host or a device. `to_tensor` makes one.

    It has Python's operators and NumPy's indexing, and every function whose first argument is a
    tensor is also its method.
    """

    __module__ = "oarlock"
    __slots__ = ("__weakref__",)
    __array_priority__ = 100  # So that `array + tensor` is a tensor.

    name = property(_eager.name_of, _eager.set_name, doc="Names it in programs and pictures.")
    device = property(_eager.device_of, doc='As in "cpu" or "cuda:0".')
    size = property(_eager.size_of, doc="The number of elements.")
    inplace_version = property(_eager.inplace_version, doc="Counts the changes in place.")
    is_leaf = property(_eager.is_leaf, doc="Whether no recorded operation made it.")
    grad = property(_eager.grad_of, _eager.set_grad, doc="None until `backward` has reached it.")
    grad_fn = property(_eager.grad_fn, doc="Its node in the backward graph, or None.")
    stop_gradient = property(
        _eager.stop_gradient, _eager.set_stop_gradient, doc="False if it needs gradients."
    )

    @property
    def dtype(self) -> Any:
        return BY_SHORT_NAME[_eager.dtype_of(self)]

    @property
    def shape(self) -> list[Any]:
        """While a function is traced, a dynamic dimension is a tensor, to compute with."""
        sizes = _eager.shape_of(self)
        if -1 not in sizes:
            return sizes
        return [functions.shape(self)[axis] if n < 0 else n for axis, n in enumerate(sizes)]

    @property
    def ndim(self) -> int:
        return len(_eager.shape_of(self))

    @property
    def T(self) -> Tensor:
        """With the axes reversed."""
        return self.transpose(range(self.ndim)[::-1]) if self.ndim > 1 else self

    def astype(self, dtype: Any) -> Tensor:
        return self.cast(dtype)

    def to(self, device: str) -> Tensor:
        """This tensor if it is on that device, else a copy, through which gradients flow."""
        return _eager.to(self, device)

    def cpu(self) -> Tensor:
        return self.to("cpu")

    def numpy(self) -> npt.NDArray[Any]:
        """A copy of the elements. As in Paddle, bfloat16 comes as its bits, in uint16."""
        return _eager.to_array(self).copy()

    def tolist(self) -> Any:
        return self._readable().tolist()

    def item(self) -> Any:
        """The only element, as a Python number."""
        elements = self._readable()
        if elements.size != 1:
            raise ArgumentError(f"expected a tensor with one element, got the shape {self.shape}")
        return elements.item()

    def _readable(self) -> npt.NDArray[Any]:
        is_bfloat = _eager.dtype_of(self) == "bf16"
        return _eager.to_array(self.detach().cast("float32") if is_bfloat else self)

    def detach(self) -> Tensor:
        """Shares the elements, but not the history."""
        return _eager.detach(self)

    def backward(self, grad_tensor: Tensor | None = None, retain_graph: bool = False) -> None:
        """Adds to the `grad` of every leaf that needs it. By default it starts from ones."""
        _eager.backward([self], as_tensors(grad_tensor, "grad_tensor"), retain_graph)

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Makes `grad` zeros, or else None."""
        _eager.clear_grad(self, set_to_zero)

    clear_gradient = clear_grad

    def retain_grads(self) -> None:
        """Lets a tensor that is not a leaf keep its `grad`."""
        _eager.retain_grads(self)

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> _eager.HookHandle:
        """`hook` gets the whole gradient. If it gives a tensor, that replaces the gradient."""

        def checked(gradient: Tensor) -> Tensor | None:
            given = hook(gradient)
            if given is not None and not isinstance(given, Tensor):
                raise DTypeError(f"a hook gives a tensor or None, not {type(given).__name__}")
            return given

        return _eager.register_hook(self, checked)

    def set_value(self, value: Any) -> None:
        """Overwrites the elements with a tensor or an array like this one, unseen by autograd."""
        if not isinstance(value, Tensor):
            is_bits = _eager.dtype_of(self) == "bf16" and np.asarray(value).dtype.name == "uint16"
            value = to_tensor(value, "bfloat16") if is_bits else _eager.from_array(value)
        _eager.set_value(self, value)

    def fill_(self, value: Any) -> Tensor:
        self[...] = value
        return self

    def zero_(self) -> Tensor:
        return self.fill_(0)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise DTypeError("a tensor of rank 0 has no length")
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        if not isinstance(value := self.item(), int):
            raise DTypeError(f"a tensor of {self.dtype} is not an integer")
        return int(value)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __repr__(self) -> str:
        head = f"Tensor(shape={_eager.shape_of(self)}, dtype={self.dtype}"
        if _eager.is_traced(self):
            return f"{head}, traced)"
        values = np.array2string(self._readable(), separator=", ", prefix=" " * 7)
        return f"{head}, device={self.device}, stop_gradient={self.stop_gradient},\n{'':7}{values})"

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self._readable(), self.dtype, self.device, self.stop_gradient
        return to_tensor, arguments, (None, {"name": self.name})

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False:
            raise ArgumentError("a tensor becomes an array by a copy, or by numpy.from_dlpack")
        return np.array(self._readable(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _eager.dlpack_device_of(self)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Each operation is done when it returns, so the consumer's stream need not wait."""
        shared = self.detach()
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if dl_device[0] != _HOST or copy is False:
                raise BufferError(f"the tensor is on {self.device}, not on {tuple(dl_device)}")
            shared = shared.cpu()
        elif copy:
            shared = shared.clone()
        return _eager.to_capsule(shared, max_version is not None and max_version[0] >= 1)


def as_tensors(given: Any, what: str) -> list[Any]:
    """One tensor or several as a list, in which None may stand for a tensor."""
    listed = [] if given is None else list(given) if isinstance(given, (list, tuple)) else [given]
    for item in listed:
        if item is not None and not isinstance(item, Tensor):
            raise DTypeError(f"{what} must be tensors, not {type(item).__name__}")
    return listed


def _as_array(data: Any, dtype: Any) -> npt.NDArray[Any]:
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ArgumentError(f"to_tensor: {error}") from error
    is_default_float = array.dtype == np.float64 and not hasattr(data, "dtype")
    if dtype is None:
        return array.astype(np.float32) if is_default_float else array
    wanted = BY_SHORT_NAME[short_name(dtype)]
    if isinstance(wanted, str) and array.dtype.name == "uint16":  # The bits of bfloat16.
        return np.asarray(array.astype(np.uint32) << np.uint32(16)).view(np.float32)
    return (
        array if isinstance(wanted, str) or array.dtype.kind not in "biuf" else array.astype(wanted)
    )


def to_tensor(
    data: Any, dtype: Any = None, place: str | None = None, stop_gradient: bool = True
) -> Tensor:
    """A copy of numbers, nested lists, an array or a tensor. Python's floats become float32.

    For bfloat16, a uint16 array holds the bits. `place` is a device, as for `Tensor.to`.
    """
    if isinstance(data, Tensor):
        tensor = data.detach().clone()
    else:
        tensor = _eager.from_array(_as_array(data, dtype))
    if dtype is not None:
        tensor = tensor.cast(dtype)
    if place is not None:
        tensor = tensor.to(place)
    tensor.stop_gradient = stop_gradient
    return tensor


def from_dlpack(dlpack: Any) -> Tensor:
    """Shares the memory of an object with `__dlpack__`, on the host or on a device."""
    if isinstance(dlpack, Tensor):
        return dlpack.detach()
    if not hasattr(dlpack, "__dlpack__"):
        return _eager.from_capsule(dlpack)
    device_type = dlpack.__dlpack_device__()[0] if hasattr(dlpack, "__dlpack_device__") else _HOST
    stream = {"stream": _DEFAULT_STREAMS[device_type]} if device_type in _DEFAULT_STREAMS else {}
    try:
        capsule = dlpack.__dlpack__(**stream, max_version=(1, 0))
    except TypeError:  # From before DLPack 1.
        capsule = dlpack.__dlpack__(**stream)
    return _eager.from_capsule(capsule)


def _in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        _eager.update(self, lambda before: function(before, *args, **kwargs))
        return self

    method.__doc__ = f"`{function.__name__}` in place."
    return method


def _add_methods() -> None:
    for name, function in vars(functions).items():
        signature = getattr(function, "__text_signature__", None) or ""
        takes_tensor = signature.replace(")", ",").startswith(("(x,", "(input,", "(arr,"))
        if takes_tensor and not hasattr(Tensor, name):
            setattr(Tensor, name, _eager.as_method(function))
    for name in ("add", "subtract", "multiply", "divide", "scale", "clip"):
        setattr(Tensor, f"{name}_", _in_place(getattr(functions, name)))


_add_methods()
_eager.attach(Tensor, to_tensor, short_name)
load_entry_points()
