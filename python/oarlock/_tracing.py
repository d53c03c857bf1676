"""Between calls on tensors and the operators of programs."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from oarlock import _eager
from oarlock._dtypes import short_name
from oarlock._program import Program
from oarlock._settings import as_names
from oarlock._tensor import Tensor, as_tensors
from oarlock._tensor_errors import DTypeError


class InputSpec(NamedTuple):
    """An input of a traced function. A dimension that is None or -1 is dynamic."""

    shape: Sequence[int | None]
    dtype: Any = "float32"
    name: str | None = None


def _parameter_names(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


def to_program(
    function: Callable[..., Any],
    input_spec: Sequence[InputSpec | Tensor],
    output_names: Sequence[str] = (),
) -> Program:
    """Calls `function` once, on tensors that have no elements, and gives what it did as a program.

    Inputs without a name take those of the function's parameters. The other tensors that it uses
    become parameters, with the values that they have now. It gives a tensor or a list of them;
    those without a name are "output_0", "output_1" and so on.
    """
    names = _parameter_names(function)
    rows = []
    for index, spec in enumerate(input_spec):
        if not isinstance(spec, (InputSpec, Tensor)):
            raise DTypeError(f"input_spec holds InputSpecs or tensors, not {type(spec).__name__}")
        name = spec.name or (names[index] if index < len(names) else f"input_{index}")
        rows.append((name, short_name(spec.dtype), [-1 if n is None else n for n in spec.shape]))

    def traced(inputs: list[Tensor]) -> list[Tensor]:
        return as_tensors(function(*inputs), "the results of a traced function")

    return Program(_eager.to_program(traced, rows, as_names("output_names", output_names)))


def call_operator(name: str, /, *operands: Tensor | None, **attributes: Any) -> Any:
    """Runs an operator of any loaded plugin, as in `call_operator("tensor.softmax", x, axis=1)`.

    Gives its result, or a list if it has several. It is differentiable if the operator's record
    has a gradient or a lowering.
    """
    for key, value in attributes.items():
        items = value if isinstance(value, (list, tuple)) else [value]
        if not isinstance(value, str) and not all(isinstance(n, (int, float)) for n in items):
            raise DTypeError(f"{name}: '{key}' must be a string, a number or a list of numbers")
    results = _eager.call_operator(name, as_tensors(operands, "operands"), attributes)
    return results[0] if len(results) == 1 else results
