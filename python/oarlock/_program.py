"""A model as it was read."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import oarlock
from oarlock import _core
from oarlock._error import Error
from oarlock._plugins import load_entry_points
from oarlock._settings import Options, options_as_text

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    import numpy.typing as npt

    from oarlock import ir

Source = str | os.PathLike[str] | bytes | bytearray | memoryview


def tensor_infos(rows: Iterable[_core.TensorRow]) -> list[oarlock.TensorInfo]:
    return [
        oarlock.TensorInfo(name, dtype, tuple(None if size < 0 else size for size in shape))
        for name, dtype, shape in rows
    ]


class Program:
    """Operations and parameters. `load_program` reads one, and `str` gives its text form.

    `Program()` is empty, for `edit` to fill.
    """

    def __init__(self, core: _core.Program | None = None) -> None:
        if core is None:
            from oarlock.ir._editing import empty_core

            core = empty_core()
        elif not isinstance(core, _core.Program):
            raise Error("Program() is an empty program; load_program reads a model")
        self._core = core
        self._revision = 0
        self._body: ir.Block | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return load_program, (_core.serialize_graph(self._core, ".oar"),)

    def __str__(self) -> str:
        return self._core.text()

    @property
    def inputs(self) -> list[oarlock.TensorInfo]:
        return tensor_infos(self._core.inputs())

    @property
    def outputs(self) -> list[oarlock.TensorInfo]:
        return tensor_infos(self._core.outputs())

    @property
    def parameters(self) -> list[oarlock.TensorInfo]:
        return tensor_infos(self._core.parameters())

    @property
    def operations(self) -> list[oarlock.OperationInfo]:
        """In program order, each followed by those in its regions."""
        return [oarlock.OperationInfo(*row) for row in self._core.operations()]

    @property
    def body(self) -> ir.Block:
        """The operations as a graph, to read from any thread until the program is next edited."""
        from oarlock.ir._editing import body_of

        return body_of(self)

    def edit(self) -> AbstractContextManager[ir.Builder]:
        """`with program.edit() as builder:` changes the program, or after an error does not.

        The builder starts at the end of `builder.body`. Sessions that exist stay as they are.
        """
        from oarlock.ir._editing import edit

        return edit(self)

    def parameter(self, name: str) -> npt.NDArray[Any]:
        """A copy of a parameter's value."""
        return self._core.parameter(name)

    def set_parameter(self, name: str, value: npt.ArrayLike) -> None:
        """Copies `value` into the program. Sessions that exist keep the old value."""
        self._core.set_parameter(name, value)
        self._revision += 1

    def save(self, path: str | os.PathLike[str], options: Options | None = None) -> None:
        """Writes atomically, in the format that the path's ending names, with its `options`."""
        self._core.save(as_path(path), options_as_text(options))


def is_path(model: object) -> bool:
    return isinstance(model, str | os.PathLike)


def as_path(path: Any) -> bytes:
    try:
        encoded = os.fsencode(path)
    except (TypeError, UnicodeError):
        raise Error(f"expected a path; got {path!r:.100}") from None
    if b"\0" in encoded:
        raise Error("a path cannot hold a null character; pass a model's contents as bytes")
    return encoded


def model_path(model: Any) -> bytes:
    if isinstance(model, str) and model.startswith("hf://"):
        from oarlock._hub import fetch

        model = fetch(model)
    return as_path(model)


def load_program(model: Source | Program, weights: Source | None = None) -> Program:
    """Reads a model from a folder, a graph file, a path prefix, or a graph file's bytes.

    The weights are found beside a path unless given. With bytes, `weights` is their file's bytes.
    """
    load_entry_points()
    contents = bytes | bytearray | memoryview
    if isinstance(model, Program) and weights is None:
        return model
    if is_path(model) and (weights is None or is_path(weights)):
        return Program(_core.load_file(model_path(model), as_path(weights or "")))
    if isinstance(model, contents) and isinstance(weights, contents | None):
        return Program(_core.load_bytes(bytes(model), bytes(weights or b"")))
    given = type(model).__name__ + ("" if weights is None else f" with {type(weights).__name__}")
    raise Error(f"a model is a path, bytes or a Program, and weights are of its kind; got {given}")
