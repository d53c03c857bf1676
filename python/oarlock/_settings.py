"""Checks the settings that sessions and passes share."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

from oarlock import _core
from oarlock._error import Error

Options = Mapping[str, str | int | float | bool]
Shapes = Mapping[str, Sequence[int | None]]


def _count(name: str, value: Any, limit: int) -> int | None:
    if value is None:
        return None
    if not hasattr(value, "__index__") or not 1 <= operator.index(value) < limit:
        raise Error(f"{name} must be a positive integer or None; got {value!r}")
    return operator.index(value)


def options_as_text(options: Options | None) -> dict[str, str]:
    if not isinstance(options, Mapping | None):
        raise Error(f"options must be a dict; got {options!r}")
    return {
        str(key): str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in (options or {}).items()
    }


def _pins(shapes: Shapes | None) -> dict[str, list[int]]:
    try:
        pins = {
            str(name): [-1 if size is None else operator.index(size) for size in shape]
            for name, shape in (shapes or {}).items()
        }
        if all(-1 <= size < 2**63 for shape in pins.values() for size in shape):
            return pins
    except (AttributeError, TypeError):
        pass
    raise Error(f'shapes must be a dict such as {{"x": [1, 3, 48, None]}}; got {shapes!r}')


def session_options(
    device: str,
    threads: int | None,
    memory_limit: int | None,
    strict: bool,
    options: Options | None,
    shapes: Shapes | None = None,
) -> _core.SessionOptions:
    if not isinstance(device, str):
        raise Error(f'device must be a name such as "cpu"; got {device!r}')
    return _core.SessionOptions(
        device,
        _count("threads", threads, 2**31),
        _count("memory_limit", memory_limit, 2**63),
        bool(strict),
        options_as_text(options),
        _pins(shapes),
    )
