"""An operator that is defined in Python."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from oarlock import _ir
from oarlock._error import Error
from oarlock.ir._callbacks import Callbacks
from oarlock.ir._graph import TRAITS
from oarlock.ir._registration import register

Function = TypeVar("Function", bound=Callable[..., Any])

# On both, so that "cpu" prefers the kernel to the lowering. Other devices fall back to them.
_KERNEL_BACKENDS = ("cpu", "reference")


def _trait_bits(traits: Iterable[str]) -> int:
    names = {traits} if isinstance(traits, str) else set(traits)
    if unknown := names.difference(TRAITS):
        raise Error(f"there is no trait {unknown.pop()!r}; the traits are {', '.join(TRAITS)}")
    return sum(1 << TRAITS.index(name) for name in names)


class Operator:
    """What `Dialect.operator` and `Dialect.declare` give. Its methods are decorators.

    Each takes effect at once, for the sessions that are made from then on.
    """

    def __init__(
        self,
        name: str,
        signature: str,
        doc: str,
        traits: Iterable[str],
        samples: str,
        shape_rule: Callable[..., Any] | None,
    ) -> None:
        self.name = name
        self.signature = signature
        self.__doc__ = doc
        self._traits = _trait_bits(traits)
        self._samples = samples
        self._functions: dict[str, Callable[..., Any]] = {}
        self._register({"shape_rule": shape_rule} if shape_rule else {})

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Operator {self.name}({self.signature})>"

    def kernel(self, function: Function) -> Function:
        """`function(*operands, **attrs)` takes read-only NumPy arrays, and gives the results.

        Each region comes as a function, under its name in the signature.
        """
        return self._define("kernel", function)

    def lowering(self, function: Function) -> Function:
        """`function(builder, op)` gives the results as simpler operations, or None."""
        return self._define("lowering", function)

    def folder(self, function: Function) -> Function:
        """`function(builder, op)` gives something cheaper, or None. "simplify" calls it."""
        return self._define("folder", function)

    def gradient(self, function: Function) -> Function:
        """`function(builder, op, *result_gradients)` gives each operand's. None is zeros."""
        return self._define("gradient", function)

    def _define(self, role: str, function: Function) -> Function:
        if not callable(function):
            raise Error(f"the {role} of {self.name} must be a function; got {function!r}")
        self._register({**self._functions, role: function})
        return function

    def _register(self, functions: dict[str, Callable[..., Any]]) -> None:
        callbacks = Callbacks(self.signature, functions)
        record = self.name, self.signature, self.__doc__ or "", self._traits, self._samples

        def add_records(registrar: int) -> None:
            _ir.add_op(registrar, *record, callbacks)
            for backend in _KERNEL_BACKENDS if "kernel" in functions else ():
                _ir.add_kernel(registrar, backend, self.name, callbacks)

        register(f"operator {self.name}", add_records)
        self._functions = functions
