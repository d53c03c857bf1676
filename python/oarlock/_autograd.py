"""Asking for gradients, and turning their recording on and off."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from oarlock import _eager
from oarlock._tensor import Tensor, as_tensors
from oarlock._tensor_errors import ArgumentError

Tensors = Tensor | Sequence[Tensor]
OptionalTensors = Tensor | Sequence[Tensor | None] | None


def is_grad_enabled() -> bool:
    """Whether operations on this thread record their gradients."""
    return _eager.is_grad_enabled()


def set_grad_enabled(mode: bool) -> contextlib.AbstractContextManager[Any]:
    """Takes effect at once. In a `with`, it lasts to the end of the block."""
    restoring = contextlib.ExitStack()
    restoring.callback(_eager.set_grad_enabled, is_grad_enabled())
    _eager.set_grad_enabled(mode)
    return restoring


@contextlib.contextmanager
def _grad_mode(mode: bool) -> Iterator[None]:
    outer = is_grad_enabled()
    _eager.set_grad_enabled(mode)
    try:
        yield
    finally:
        _eager.set_grad_enabled(outer)


def no_grad(func: Callable[..., Any] | None = None) -> Any:
    """A context or a decorator, under which this thread records no gradients."""
    return _grad_mode(False) if func is None else _grad_mode(False)(func)


def enable_grad(func: Callable[..., Any] | None = None) -> Any:
    """A context or a decorator, under which this thread records gradients."""
    return _grad_mode(True) if func is None else _grad_mode(True)(func)


def backward(
    tensors: Tensors, grad_tensors: OptionalTensors = None, retain_graph: bool = False
) -> None:
    """`Tensor.backward` from several tensors at once."""
    _eager.backward(
        as_tensors(tensors, "tensors"), as_tensors(grad_tensors, "grad_tensors"), retain_graph
    )


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: OptionalTensors = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Tensors | None = None,
) -> list[Any]:
    """A list of the gradients of the outputs' sum. No tensor's `grad` changes.

    Args:
        grad_outputs: The gradient of each output; ones for None.
        retain_graph: Keeps the graph for another pass. By default, as `create_graph`.
        create_graph: Lets the gradients be differentiated in their turn.
        only_inputs: Must be true, as in Paddle.
        allow_unused: An input that no output depends on gets None, and is not an error.
        no_grad_vars: No gradient flows through these.
    """
    if not only_inputs:
        raise ArgumentError("grad: only_inputs must be true")
    return _eager.grad(
        as_tensors(outputs, "outputs"),
        as_tensors(inputs, "inputs"),
        as_tensors(grad_outputs, "grad_outputs"),
        retain_graph,
        create_graph,
        allow_unused,
        as_tensors(no_grad_vars, "no_grad_vars"),
    )
