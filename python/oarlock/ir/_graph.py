"""Handles to a program's operations, values and blocks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any

import numpy.typing as npt

from oarlock import _ir
from oarlock._error import Error
from oarlock.ir._encoding import decode, read_attr, read_type, to_array
from oarlock.ir._scope import Scope
from oarlock.ir._types import Shape, Type, require_tensor, tensor_type_of

# Each is a bit of OAR_TRAIT_, in this order.
TRAITS = ("pure", "elementwise", "commutative", "random", "isolated", "compiled_regions")


class Handle:
    """Equal handles name the same thing. Using one that is stale raises `oarlock.Error`."""

    __slots__ = ("_address", "_scope")

    def __init__(self, scope: Scope, address: int) -> None:
        self._scope = scope
        self._address = address

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Handle)
            and other._address == self._address
            and other._scope is self._scope
        )

    def __hash__(self) -> int:
        return hash(self._address)

    def __deepcopy__(self, memo: object) -> Handle:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        raise Error("a handle cannot be copied or pickled; save its program instead")

    def __repr__(self) -> str:
        try:
            return f"<{type(self).__name__} {self._describe()}>"
        except Error:
            return f"<stale {type(self).__name__}>"

    @property
    def address(self) -> int:
        """The handle of the C ABI, to pass to an interface that is written in C or C++."""
        self._scope.check(type(self).__name__)
        owner = self._owner()
        if owner and _ir.op_is_erased(owner):
            raise Error(f"this {type(self).__name__} is stale: {name_of(owner)} was erased")
        return self._address

    def _owner(self) -> int:
        """The operation with which it is erased, or 0."""
        raise NotImplementedError

    def _describe(self) -> str:
        raise NotImplementedError


def name_of(op: int) -> str:
    return decode(_ir.op_info(op)[0])


def attrs_of(op: int) -> dict[str, Any]:
    return {decode(name): read_attr(value) for name, value in _ir.op_attrs(op)}


class Value(Handle):
    """An operation's result or a region's argument."""

    __slots__ = ()

    @property
    def type(self) -> Type:
        return read_type(_ir.value_type(self.address))

    @property
    def is_tensor(self) -> bool:
        """Whether it has a `dtype` and a `shape`."""
        return tensor_type_of(self.type) is not None

    @property
    def dtype(self) -> str:
        """Such as "f32"."""
        return require_tensor(self.type).dtype

    @property
    def shape(self) -> Shape:
        """A dimension that only a run will tell is None."""
        return require_tensor(self.type).shape

    @property
    def producer(self) -> Operation | None:
        """None for a region's argument."""
        producer = _ir.value_producer(self.address)[0]
        return Operation(self._scope, producer) if producer else None

    @property
    def index(self) -> int:
        """Among its producer's results, or its region's arguments."""
        return _ir.value_producer(self.address)[1]

    @property
    def users(self) -> list[Operation]:
        """One entry for each use, in no particular order."""
        return [Operation(self._scope, user) for user in _ir.value_users(self.address)]

    @property
    def constant(self) -> npt.NDArray[Any] | None:
        """Its elements, read-only, if it is a constant. Passes see parameters as constants."""
        variable = _ir.value_constant(self.address)
        return None if variable is None else to_array(variable)

    def made_by(self, name: str) -> Operation | None:
        """Its producer, if that has this name."""
        producer = self.producer
        return producer if producer and producer.name == str(name) else None

    def _owner(self) -> int:
        producer = _ir.value_producer(self._address)[0]
        return producer or _ir.block_parent(_ir.value_block(self._address))

    def _describe(self) -> str:
        producer = self.producer
        return f"{decode(_ir.type_text(_ir.value_type(self.address)))} " + (
            f"from {producer.name}" if producer else f"argument {self.index}"
        )


class Operation(Handle):
    """One use of an operator in a program."""

    __slots__ = ()

    @property
    def name(self) -> str:
        """Of its operator: "tensor.add"."""
        return name_of(self.address)

    @property
    def location(self) -> str:
        """The name of its layer in the source model."""
        return decode(_ir.op_info(self.address)[1])

    @property
    def traits(self) -> frozenset[str]:
        bits = _ir.op_info(self.address)[2]
        return frozenset(name for bit, name in enumerate(TRAITS) if bits >> bit & 1)

    @property
    def is_registered(self) -> bool:
        """Whether a loaded plugin defines its operator."""
        return _ir.op_info(self.address)[3]

    @property
    def is_erased(self) -> bool:
        self._scope.check("Operation")
        return bool(_ir.op_is_erased(self._address))

    @property
    def operands(self) -> list[Value | None]:
        """An omitted operand is None."""
        return [Value(self._scope, v) if v else None for v in _ir.op_operands(self.address)]

    def operand(self, index: int) -> Value:
        """One that is not omitted."""
        operands = self.operands
        if index not in range(-len(operands), len(operands)) or not (found := operands[index]):
            raise Error(f"{self.name} has no operand {index}")
        return found

    @property
    def results(self) -> list[Value]:
        return [Value(self._scope, value) for value in _ir.op_results(self.address)]

    @property
    def result(self) -> Value:
        """The first result."""
        results = self.results
        if not results:
            raise Error(f"{self.name} has no result")
        return results[0]

    @property
    def attrs(self) -> Mapping[str, Any]:
        """With defaults filled in."""
        return MappingProxyType(attrs_of(self.address))

    @property
    def regions(self) -> list[Block]:
        return [Block(self._scope, region) for region in _ir.op_regions(self.address)]

    @property
    def block(self) -> Block | None:
        """None while its shape rule checks it for the first time."""
        block = _ir.op_block(self.address)
        return Block(self._scope, block) if block else None

    def _owner(self) -> int:
        return self._address

    def _describe(self) -> str:
        return self.name + (f" ({self.location})" if self.location else "")


class Block(Handle):
    """A program's body, or a region of an operation."""

    __slots__ = ()

    @property
    def operations(self) -> list[Operation]:
        """In order, as they are now."""
        operations = []
        op = _ir.block_first(self.address)
        while op:
            operations.append(Operation(self._scope, op))
            op = _ir.op_next(op)
        return operations

    @property
    def arguments(self) -> list[Value]:
        return [Value(self._scope, value) for value in _ir.block_arguments(self.address)]

    @property
    def parent(self) -> Operation | None:
        """None for a program's body, and for a region that no operation holds."""
        parent = _ir.block_parent(self.address)
        return Operation(self._scope, parent) if parent else None

    def walk(self, name: str | None = None) -> Iterator[Operation]:
        """The operations of this name, or all, each before those in its regions.

        The program may be edited on the way. Erased operations are passed over.
        """
        for op in self.operations:
            if not op.is_erased and (name is None or op.name == str(name)):
                yield op
            for region in [] if op.is_erased else op.regions:
                if not op.is_erased:
                    yield from region.walk(name)

    def _owner(self) -> int:
        return _ir.block_parent(self._address)

    def _describe(self) -> str:
        return f"of {len(self.operations)} operations"
