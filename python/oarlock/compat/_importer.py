"""Serves `paddle` and its submodules from the table of what oarlock offers."""

import functools
import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import oarlock
from oarlock.compat._surface import FORWARDED, MODULES


def _not_offered(name: str) -> str:
    return (
        f"{name} is not available: `paddle` is oarlock here, which runs exported models through "
        "paddle.inference and has no layers, operators or training"
    )


def _attribute(module: str, name: str) -> Any:
    full_name = f"{module}.{name}"
    if full_name in MODULES:
        return importlib.import_module(full_name)
    if full_name in FORWARDED:
        return getattr(oarlock, name)
    if module in FORWARDED and not name.startswith("_"):
        source = importlib.import_module(module.replace("paddle", "oarlock", 1))
        if hasattr(source, name):
            return getattr(source, name)
    raise AttributeError(_not_offered(full_name))


class _Importer:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in MODULES:
            return ModuleSpec(name, self, origin="oarlock.compat", is_package=True)  # type: ignore[arg-type]
        if name.startswith("paddle."):
            # With a `name`, `from paddle import nn` would swap this message for a vague one.
            raise ModuleNotFoundError(_not_offered(name))
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        members = MODULES[module.__name__]
        vars(module).update(members, __all__=[name for name in members if name[0] != "_"])
        vars(module)["__getattr__"] = functools.partial(_attribute, module.__name__)


IMPORTER = _Importer()
