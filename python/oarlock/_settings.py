"""Checks the settings that sessions and passes share."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from oarlock import _core
from oarlock._error import Error

Options = Mapping[str, str | int | float | bool]
Passes = str | Sequence[str]
Shapes = Mapping[str, Sequence[int | None]]


class _PicklableOptions(_core.SessionOptions):
    def __init__(self, *values: Any) -> None:
        super().__init__(*values)
        self._values = values

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._values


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


def as_names(what: str, given: str | Iterable[str]) -> list[str]:
    """One name, or several."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise Error(f"{what} must be names, or one name; got {given!r}")
    return names


def as_sizes(shape: Iterable[int | None]) -> list[int]:
    """With -1 for a size that is free. Raises TypeError for anything but sizes."""
    sizes = [-1 if size is None else operator.index(size) for size in shape]
    if not all(-1 <= size < 2**63 for size in sizes):
        raise TypeError
    return sizes


def _with_passes(options: dict[str, str], passes: Passes | None) -> dict[str, str]:
    """Continues the option "passes", in which a pass that is added has a plus before it."""
    if passes is None:
        return options
    words = [
        word if word[0] in "+-" or word in ("on", "off") else f"+{word}"
        for word in " ".join(as_names("passes", passes)).replace(",", " ").split()
    ]
    return {**options, "passes": ",".join([options.get("passes", ""), *words])}


def _pins(shapes: Shapes | None) -> dict[str, list[int]]:
    try:
        return {str(name): as_sizes(shape) for name, shape in (shapes or {}).items()}
    except (AttributeError, TypeError):
        example = '{"x": [1, 3, 48, None]}'
        raise Error(f"shapes must be a dict such as {example}; got {shapes!r}") from None


def session_options(
    device: str,
    threads: int | None,
    memory_limit: int | None,
    strict: bool,
    options: Options | None,
    shapes: Shapes | None = None,
    passes: Passes | None = None,
) -> _core.SessionOptions:
    if not isinstance(device, str):
        raise Error(f'device must be a name such as "cpu"; got {device!r}')
    return _PicklableOptions(
        device,
        _count("threads", threads, 2**31),
        _count("memory_limit", memory_limit, 2**63),
        bool(strict),
        _with_passes(options_as_text(options), passes),
        _pins(shapes),
    )
