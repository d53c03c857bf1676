"""DialectInterfaces: what one dialect or pass can ask of another without knowing it."""

import ctypes
from collections.abc import Callable
from typing import Any, TypeVar

from oarlock import _ir
from oarlock._error import Error
from oarlock._plugins import load_entry_points
from oarlock.ir._builder import Builder
from oarlock.ir._encoding import decode, make_attr, read_attrs
from oarlock.ir._graph import Operation
from oarlock.ir._registration import check_number, register
from oarlock.ir._scope import callback_scope
from oarlock.ir._types import DialectAttribute, DialectType

Class = TypeVar("Class", bound=type)

_implementations: dict[tuple[str, str, int], Any] = {}
# The host keeps pointers to these, also after they are replaced.
_tables: list[ctypes.Structure] = []


def _ask(implementation: object, method: str, *arguments: Any, default: Any = None) -> Any:
    """Every method of the host's interfaces is optional."""
    function = getattr(implementation, method, None)
    return function(*arguments) if function else default


class _Inliner:
    """oar_inliner, from `function_name(op)`, `callee(op)` and `may_inline(op)`."""

    def __init__(self, implementation: object) -> None:
        self._implementation = implementation

    def classify(self, address: int) -> tuple[int, int]:
        ordinary, function, call, pinned = range(4)  # OAR_INLINE_
        with callback_scope() as scope:
            op = Operation(scope, address)
            for role, method in (function, "function_name"), (call, "callee"):
                if (name := _ask(self._implementation, method, op)) is not None:
                    return role, make_attr(_ir.op_context(address), name)
            may_inline = _ask(self._implementation, "may_inline", op, default=True)
            return ordinary if may_inline else pinned, 0


class _Upgrade:
    """oar_upgrade, from `upgrade_op(builder, op, version)` and `upgrade_type(type, version)`, and
    `upgrade_attribute` likewise. Each gives the replacement, or None."""

    def __init__(self, implementation: object) -> None:
        self._implementation = implementation

    def upgrade_op(self, builder: int, address: int, version: int) -> None:
        with callback_scope() as scope:
            Builder(scope, builder)._rewrite(
                lambda b, op: _ask(self._implementation, "upgrade_op", b, op, version), address
            )

    def upgrade_parametric(
        self, is_type: bool, context: int, version: int, name: bytes, parameters: list[int]
    ) -> int:
        old = (DialectType if is_type else DialectAttribute)(decode(name), read_attrs(parameters))
        method = "upgrade_type" if is_type else "upgrade_attribute"
        new = _ask(self._implementation, method, old, version)
        return 0 if new is None else make_attr(context, new)


def _table_of(name: str, major: int, implementation: object) -> int | None:
    if isinstance(implementation, ctypes.Structure):
        _tables.append(implementation)
        return ctypes.addressof(implementation)
    if (name, major) == ("InlinerInterface", 1):
        return _ir.inliner_table(_Inliner(implementation))
    if (name, major) == ("UpgradeInterface", 1):
        return _ir.upgrade_table(_Upgrade(implementation))
    return None


def interface(dialect: str, name: str, major: int = 1) -> Callable[[Class], Class]:
    """Decorates a class, whose one instance becomes this interface of any dialect.

    Plugins in C and C++ see it too if it is a `ctypes.Structure`, or is "InlinerInterface" or
    "UpgradeInterface".
    """
    check_number("an interface's major version", major)

    def attach(implementing: Class) -> Class:
        implementation = implementing()
        table = _table_of(name, major, implementation)

        def add_records(registrar: int) -> None:
            if table is not None:
                _ir.add_interface(registrar, dialect, name, major, table)

        register(f"interface {dialect}/{name}/{major}", add_records)
        _implementations[dialect, name, major] = implementation
        return implementing

    return attach


def find_interface(
    dialect: str, name: str, major: int = 1, table: type[ctypes.Structure] | None = None
) -> Any:
    """The dialect's implementation, or None. One in C or C++ is read as a `table`.

    The fields of `table` that an older plugin lacks are null.
    """
    load_entry_points()
    if (dialect, name, major) in _implementations:
        return _implementations[dialect, name, major]
    address = _ir.find_interface(dialect, name, check_number("an interface's major version", major))
    if not address:
        return None
    if table is None:
        raise Error(f"the {name} of {dialect} is a C table: describe it with `table=`")
    size = ctypes.sizeof(table)
    known = ctypes.string_at(address, min(size, ctypes.c_size_t.from_address(address).value))
    return table.from_buffer_copy(known.ljust(size, b"\0"))
