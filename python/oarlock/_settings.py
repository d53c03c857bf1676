"""Checks the settings that sessions and passes share."""

import operator
from collections.abc import Mapping
from typing import Any

from oarlock import _core
from oarlock._error import Error

Options = Mapping[str, str | int | float | bool]


def _count(name: str, value: Any, limit: int) -> int | None:
    if value is None:
        return None
    if not hasattr(value, "__index__") or not 1 <= operator.index(value) < limit:
        raise Error(f"{name} must be a positive integer or None; got {value!r}")
    return operator.index(value)


def session_options(
    device: str,
    threads: int | None,
    memory_limit: int | None,
    strict: bool,
    options: Options | None,
) -> _core.SessionOptions:
    if not isinstance(device, str):
        raise Error(f'device must be a name such as "cpu"; got {device!r}')
    if not isinstance(options, Mapping | None):
        raise Error(f"options must be a dict; got {options!r}")
    as_text = {
        str(key): str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in (options or {}).items()
    }
    return _core.SessionOptions(
        device,
        _count("threads", threads, 2**31),
        _count("memory_limit", memory_limit, 2**63),
        bool(strict),
        as_text,
    )
