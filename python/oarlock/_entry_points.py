"""Finds the plugins that installed packages offer through entry points."""

import os
import sys
import types
import warnings

GROUP = "oarlock.plugins"


def _is_mentioned() -> bool:
    """Whether any package names the group. importlib.metadata takes longer than a model's load."""
    for folder in sys.path:
        try:
            names = os.listdir(folder or ".")
        except OSError:
            continue
        for name in names:
            if name.endswith((".dist-info", ".egg-info")):
                try:
                    with open(os.path.join(folder, name, "entry_points.txt"), "rb") as file:
                        if GROUP.encode() in file.read():
                            return True
                except OSError:
                    continue
    return False


def plugin_paths() -> list[str]:
    """Each entry point is the path of a plugin or of a folder of them, or a function giving it.

    Or it is a module, which defines its dialects and passes as it is imported.
    """
    if not _is_mentioned():
        return []
    from importlib import metadata

    paths = []
    for entry_point in metadata.entry_points(group=GROUP):
        try:
            target = entry_point.load()
            if not isinstance(target, types.ModuleType):
                paths.append(os.path.abspath(target() if callable(target) else target))
        except Exception as error:
            message = f"skipped the {GROUP} entry point {entry_point.name}: {error!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
    return paths
