"""What is loaded, and loading more."""

from __future__ import annotations

import functools
import os

import oarlock
from oarlock import _core
from oarlock._entry_points import plugin_paths


@functools.cache
def load_entry_points() -> None:
    """Comes before every call that needs a plugin, so that importing the package loads none."""
    for path in plugin_paths():
        _core.load_plugins(path)


def plugins() -> list[oarlock.PluginInfo]:
    """Every plugin that was found, loaded or skipped."""
    load_entry_points()
    return [oarlock.PluginInfo(*row) for row in _core.plugins()]


def operators() -> list[oarlock.OperatorInfo]:
    """Every operator of every loaded dialect."""
    load_entry_points()
    return [oarlock.OperatorInfo(*row) for row in _core.operators()]


def load_plugins(path: str | os.PathLike[str]) -> None:
    """Loads a plugin, or a folder of them. One that cannot load is skipped: see `plugins`."""
    load_entry_points()
    _core.load_plugins(path)


def load_backend(name: str) -> None:
    """Some backends, such as cuda, load when a session first chooses them. This loads one now."""
    load_entry_points()
    _core.load_backend(name)
