"""What is loaded, and loading more."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, NamedTuple

from oarlock import _core
from oarlock._entry_points import plugin_paths

if TYPE_CHECKING:
    from pathlib import Path


class PluginInfo(NamedTuple):
    """A plugin and what it registered. `error` says why it was skipped, or is empty."""

    name: str
    version: str
    path: Path
    error: str
    dialects: list[str]
    formats: list[str]
    passes: list[str]
    backends: list[str]
    interfaces: list[str]
    options: list[str]
    kernels: list[str]


class OperatorInfo(NamedTuple):
    """An operator's record."""

    name: str
    signature: str
    doc: str
    samples: str
    has_lowering: bool


@functools.cache
def load_entry_points() -> None:
    """Comes before every call that needs a plugin, so that importing the package loads none."""
    for path in plugin_paths():
        _core.load_plugins(path)


def plugins() -> list[PluginInfo]:
    """Every plugin that was found, loaded or skipped."""
    load_entry_points()
    return [PluginInfo(*row) for row in _core.plugins()]


def operators() -> list[OperatorInfo]:
    """Every operator of every loaded dialect."""
    load_entry_points()
    return [OperatorInfo(*row) for row in _core.operators()]


def load_plugins(path: str | os.PathLike[str]) -> None:
    """Loads a plugin, or a folder of them. One that cannot load is skipped: see `plugins`."""
    load_entry_points()
    _core.load_plugins(path)


def load_backend(name: str) -> None:
    """Some backends, such as cuda, load when a session first chooses them. This loads one now."""
    load_entry_points()
    _core.load_backend(name)
