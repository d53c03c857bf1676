"""Each definition is a plugin of its own, so that defining it again replaces just that."""

import inspect
from collections.abc import Callable

from oarlock import _ir
from oarlock._error import Error


def register(name: str, add_records: Callable[[int], None]) -> None:
    """`add_records` is given the registrar. If it is refused, the earlier definition stays."""
    try:
        _ir.register_plugin(f"python {name}", add_records)
    except Error as error:
        raise Error(f"cannot define {name}: {error}", error.code) from None


def doc_of(function: object) -> str:
    return inspect.getdoc(function) or ""


def check_number(what: str, value: int, lowest: int = 1) -> int:
    if not isinstance(value, int) or not lowest <= value < 2**31:
        raise Error(f"{what} is an integer of 32 bits from {lowest} up; got {value!r}")
    return value
