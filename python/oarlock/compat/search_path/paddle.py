"""`oarlock exec` puts this folder on PYTHONPATH, so every Python below it finds this `paddle`."""

import functools
import importlib
import importlib.util
import json
import os
import sys
from pathlib import Path
from types import ModuleType


def _import_oarlock() -> None:
    """The one around this file, which the program's environment may not have installed."""
    source = Path(__file__).parents[2] / "__init__.py"
    spec = importlib.util.spec_from_file_location("oarlock", source)
    assert spec and spec.loader
    sys.modules["oarlock"] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules["oarlock"])
    except ImportError as error:
        del sys.modules["oarlock"]
        message = f"{source.parent} was not built for {sys.executable}: install oarlock with it"
        raise ImportError(message) from error


def _hand_over() -> ModuleType:
    if "oarlock" not in sys.modules:
        _import_oarlock()
    from oarlock import compat

    del sys.modules["paddle"]
    compat.install(**json.loads(os.environ.get("OARLOCK_EXEC_SETTINGS", "{}")))
    # An import gives whatever sys.modules holds once it ends.
    return importlib.import_module("paddle")


# Threads that waited for this import are left holding this module.
__getattr__ = functools.partial(getattr, _hand_over())
