"""Writing a model as a standalone C++ project."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from oarlock import _core
from oarlock._error import Error
from oarlock._program import Program, Source, as_path, is_path, load_program
from oarlock._settings import Options, as_sizes, session_options

Variants = Mapping[str, Sequence[int] | Sequence[Sequence[int]]]


def _shape_lists(shapes: Mapping[str, Any]) -> dict[str, list[list[int]]]:
    lists = {}
    try:
        for name, given in shapes.items():
            are_several = len(given) > 0 and hasattr(given[0], "__len__")
            lists[str(name)] = list(map(as_sizes, given if are_several else [given]))
    except (AttributeError, LookupError, TypeError):
        example = '{"x": [1, 3, 48, 192]}'
        raise Error(f"shapes must be a dict such as {example}; got {shapes!r}") from None
    return lists


def codegen(
    model: Source | Program,
    out: str | os.PathLike[str],
    *,
    shapes: Variants | None = None,
    name: str | None = None,
    inputs: Mapping[str, Any] | None = None,
    device: str = "cpu",
    options: Options | None = None,
) -> None:
    """Writes a CMake project into `out`, a new or empty folder, or one that this wrote before.

    `shapes` gives each input a shape, or a list of them. `name` starts every name in the code, and
    is by default the model's. `inputs` replace the self-test's made-up arrays, and give the shapes
    that `shapes` does not.
    """
    if not isinstance(inputs, Mapping | None):
        raise Error(f"inputs must be a dict of arrays; got {type(inputs).__name__}")
    if not is_path(out):
        raise Error(f"out must be a folder's path; got {out!r}")
    if not name:
        name = _core.model_name(as_path(model)) if is_path(model) else "net"
    _core.codegen(
        load_program(model)._core,
        as_path(out),
        str(name),
        _shape_lists(shapes or {}),
        dict(inputs or {}),
        session_options(device, None, None, False, options),
    )
