"""Pictures of programs and of backward graphs.

oarlock.viz.draw(oarlock.load_program("model")).save("model.svg")
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from oarlock import _eager
from oarlock._error import Error
from oarlock._model import Model
from oarlock._program import Program, Source, as_path, load_program
from oarlock._session import Session
from oarlock._tensor import Tensor

__all__ = ["Picture", "draw"]


class Picture:
    """Jupyter shows it inline. Every form but DOT runs Graphviz's `dot` from the PATH."""

    def __init__(self, core: _eager.Picture) -> None:
        self._core = core

    def dot(self) -> str:
        return self._core.dot()

    def svg(self) -> str:
        return self._core.svg()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes atomically. The path ends in .dot, .svg, .png or .pdf."""
        self._core.save(as_path(path))

    def _repr_svg_(self) -> str:
        return self.svg()


def draw(
    subject: Tensor | Sequence[Tensor] | Session | Model | Program | Source,
    inputs: Mapping[str, Any] | Sequence[Any] | None = None,
    *,
    expand: bool = False,
) -> Picture:
    """Draws the backward graph of tensors, what a session runs, or a model as it was read.

    The picture of a backward graph notes the norm of each gradient that a later `backward` passes,
    and the first NaN. Of an earlier one it knows the leaves' `grad`.

    With `inputs` a session is run, and its picture has the shapes and time of each operation.

    With `expand` every operation has a box of its own, constants too. Otherwise a run of operations
    without a fork is one table, and constants are named in the rows that use them.
    """
    if isinstance(subject, Session):
        if inputs is not None and not isinstance(inputs, Mapping):
            if len(inputs) != len(subject.inputs):
                raise Error(f"got {len(inputs)} inputs, but the model has {len(subject.inputs)}")
            inputs = {info.name: x for info, x in zip(subject.inputs, inputs, strict=True)}
        return Picture(_eager.draw_session(subject._core, dict(inputs or {}), expand))
    if inputs is not None:
        raise Error("only a Session is drawn with inputs")
    if isinstance(subject, Tensor):
        subject = [subject]
    if isinstance(subject, list | tuple):
        if not all(isinstance(tensor, Tensor) for tensor in subject):
            raise Error("only tensors are drawn together")
        return Picture(_eager.draw_backward(list(subject), expand))
    model: Any = subject.program() if isinstance(subject, Model) else subject
    return Picture(_eager.draw_program(load_program(model)._core, expand))
