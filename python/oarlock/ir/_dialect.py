"""A dialect that is defined in Python."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from oarlock import _ir
from oarlock.ir._encoding import read_attrs, text_of
from oarlock.ir._interfaces import Class, interface
from oarlock.ir._operator import Operator
from oarlock.ir._registration import check_number, doc_of, register
from oarlock.ir._types import DialectAttribute, DialectType

Parametric = TypeVar("Parametric", DialectType, DialectAttribute)


class Dialect:
    """A namespace of operators, types and attributes. Whatever is defined again is replaced.

    Args:
        name: What its operators' names start with.
        version: Is stored in .oar files. Raise it when stored programs need an upgrade.
        source: Its operators are lowered before any `tensor` pass, and need no shape rule.
    """

    def __init__(self, name: str, version: int = 1, doc: str = "", source: bool = False) -> None:
        self.name = name
        self.version = check_number("a dialect's version", version)
        register(
            f"dialect {name}",
            lambda registrar: _ir.add_dialect(registrar, name, doc, version, bool(source)),
        )

    def __repr__(self) -> str:
        return f"<Dialect {self.name}, version {self.version}>"

    def operator(
        self,
        signature: str,
        *,
        name: str | None = None,
        traits: Iterable[str] = ("pure",),
        samples: str = "",
    ) -> Callable[[Callable[..., Any]], Operator]:
        """Decorates an operator's shape rule, which gives it its name and its docstring.

        `rule(*operand_types, **attrs)` gives the types of the results, and raises to refuse the
        operation. Each region comes as a `Block`, under its name in the signature.
        """

        def define(rule: Callable[..., Any]) -> Operator:
            full_name = f"{self.name}.{name or rule.__name__}"
            return Operator(full_name, signature, doc_of(rule), traits, samples, rule)

        return define

    def declare(
        self,
        name: str,
        signature: str,
        *,
        doc: str = "",
        traits: Iterable[str] = ("pure",),
        samples: str = "",
    ) -> Operator:
        """An operator without a shape rule. Its types are those of its lowering, or are given."""
        return Operator(f"{self.name}.{name}", signature, doc, traits, samples, None)

    def interface(self, name: str, major: int = 1) -> Callable[[Class], Class]:
        """Decorates a class that implements a DialectInterface. See `oarlock.ir.interface`."""
        return interface(self.name, name, major)

    def type(self, verify: Callable[..., None]) -> Callable[..., DialectType]:
        """Decorates `verify(*parameters)`, which raises to refuse them. Gives the type's maker."""
        return self._parametric(DialectType, verify)

    def attribute(self, verify: Callable[..., None]) -> Callable[..., DialectAttribute]:
        """As `type`, for an attribute."""
        return self._parametric(DialectAttribute, verify)

    def _parametric(
        self, kind: Callable[[str, tuple[Any, ...]], Parametric], verify: Callable[..., None]
    ) -> Callable[..., Parametric]:
        name = f"{self.name}.{verify.__name__}"
        is_type = isinstance(kind(name, ()), DialectType)

        def check(parameters: list[int]) -> None:
            verify(*read_attrs(parameters))

        def make(*parameters: Any) -> Parametric:
            made = kind(name, tuple(tuple(p) if isinstance(p, list) else p for p in parameters))
            text_of(made)  # Reports bad parameters here, and not where they are first used.
            return made

        register(
            f"{'type' if is_type else 'attribute'} {name}",
            lambda registrar: _ir.add_parametric(registrar, is_type, name, doc_of(verify), check),
        )
        make.__doc__ = verify.__doc__
        return make
