"""Operations whose gradient is written in Python."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from oarlock import _eager
from oarlock._autograd import is_grad_enabled, no_grad
from oarlock._tensor import Tensor, as_tensors, functions
from oarlock._tensor_errors import ArgumentError, GradientError


class PyLayerContext:
    """Carries tensors, and any attribute that is set on it, from `forward` to `backward`."""

    def __init__(self) -> None:
        self._saved: tuple[Any, ...] = ()
        self._versions: list[int] = []
        self._non_differentiable: tuple[Tensor, ...] = ()
        self._materializes = True

    def save_for_backward(self, *tensors: Any) -> None:
        self._saved = tensors
        self._versions = [tensor.inplace_version for tensor in _tensors_in(tensors)]

    def saved_tensor(self) -> tuple[Any, ...]:
        if self._versions != [tensor.inplace_version for tensor in _tensors_in(self._saved)]:
            raise GradientError("a tensor that a PyLayer saved has been changed in place since")
        return self._saved

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """These outputs stop gradients."""
        self._non_differentiable = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """With False, a gradient that did not arrive is None, and not zeros."""
        self._materializes = value


def _tensors_in(values: Iterable[Any]) -> list[Tensor]:
    nested = (value if isinstance(value, (list, tuple)) else [value] for value in values)
    return [item for items in nested for item in items if isinstance(item, Tensor)]


def _replaced(value: Any, replacements: dict[int, Tensor]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_replaced(item, replacements) for item in value)
    return replacements.get(id(value), value)


class _Backward:
    """What the node of one `apply` calls. It holds no recorded result, which would hold it."""

    def __init__(
        self,
        layer: type[PyLayer],
        context: PyLayerContext,
        inputs: list[Tensor],
        outputs: list[Tensor],
    ) -> None:
        self.layer, self.context, self.inputs, self.outputs = layer, context, inputs, outputs

    def record(self) -> dict[int, Tensor]:
        """The results of a new node, by the id of the outputs of `forward`."""
        name = f"GradNodePyLayer_{self.layer.__name__}"
        results = _eager.with_gradient(name, self.inputs, self.outputs, self)
        return {id(output): result for output, result in zip(self.outputs, results)}

    def __call__(self, gradients: list[Any]) -> list[Any]:
        if self.context._materializes:
            gradients = [
                functions.zeros_like(output) if gradient is None else gradient
                for gradient, output in zip(gradients, self.outputs)
            ]
        saved = self.context._saved
        if is_grad_enabled():  # For higher orders, a saved output must depend on the inputs.
            results = self.record()
            for given in self.inputs:
                results.pop(id(given), None)
            self.context._saved = _replaced(saved, results)
        try:
            found = self.layer.backward(self.context, *gradients)
        finally:
            self.context._saved = saved
        flat: list[Any] = []
        for item in found if isinstance(found, (list, tuple)) else [found]:
            flat += [None] if item is None else as_tensors(item, "the results of backward")
        return flat


class PyLayer:
    """Subclasses have two static methods, and are called by `apply`.

    `forward(ctx, *args, **kwargs)` runs without recording. `backward(ctx, *gradients)` takes a
    gradient for each tensor that `forward` gave, and gives one, or None, for each that it took.
    """

    @staticmethod
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a PyLayer must define forward")

    @staticmethod
    def backward(ctx: Any, *args: Any) -> Any:
        raise NotImplementedError("a PyLayer must define backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        context = PyLayerContext()
        with no_grad():
            given = cls.forward(context, *args, **kwargs)
        outputs = _tensors_in(given if isinstance(given, (list, tuple)) else [given])
        if not outputs:
            raise ArgumentError(f"{cls.__name__}.forward gave no tensor")
        inputs = _tensors_in([*args, *kwargs.values()])
        results = _Backward(cls, context, inputs, outputs).record()
        for output in context._non_differentiable:
            results[id(output)] = output.detach()
        return _replaced(given, results)
