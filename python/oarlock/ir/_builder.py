"""Creating and rewriting operations."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy.typing as npt

from oarlock import _ir
from oarlock._error import Error
from oarlock.ir._encoding import encode, make_attr, make_type, to_variable
from oarlock.ir._graph import Block, Handle, Operation, Value, name_of
from oarlock.ir._scope import Scope
from oarlock.ir._structure import (
    MAX_NESTING,
    blocks_around,
    is_visible,
    nesting_inside,
    region_nesting,
)
from oarlock.ir._types import TensorType, Type

if TYPE_CHECKING:
    from oarlock.ir._operator import Operator

Result = TypeVar("Result")
Replacement = Value | Sequence[Value | None] | None
# Is called with the builder placed before the operation. Gives what replaces its results, or None.
Rewrite = Callable[["Builder", Operation], Replacement]


class Builder:
    """An insertion point in a program. Every edit goes through one.

    `Program.edit` gives one, as does the host to a pass, a pattern or a rule. An edit that it
    refuses raises `oarlock.Error`.
    """

    def __init__(self, scope: Scope, address: int) -> None:
        self._scope = scope
        self._address = address
        self._program = _ir.builder_program(address)
        self._context = _ir.program_context(self._program)
        self._body = _ir.program_body(self._program)
        # To learn an operation's types, the host lowers it in a block that it then frees. So a
        # builder edits only the tree that it starts in, and the regions that it makes or takes.
        self._root = blocks_around(_ir.insertion_point(address)[0])[-1]
        self._loose_regions: set[int] = set()
        # Plain edits are checked as they are made. After others, the host's verifier has to run.
        self._needs_verifying = False

    def __call__(self, name: str | Operator, /, *operands: Value | None, **attrs: Any) -> Value:
        """Creates an operation and gives its first result: `b("tensor.softmax", x, axis=1)`."""
        return self.create(name, operands, attrs).result

    @property
    def body(self) -> Block:
        return Block(self._scope, self._body)

    def create(
        self,
        name: str | Operator,
        operands: Sequence[Value | None] = (),
        attrs: Mapping[str, Any] | None = None,
        result_types: Sequence[Type] | None = None,
        regions: Sequence[Block] = (),
    ) -> Operation:
        """Without `result_types`, they come from the operator's shape rule or its lowering."""
        name, operands, regions = str(name), list(operands), list(regions)
        named = [
            (encode(key), self._call(make_attr, self._context, value))
            for key, value in (attrs or {}).items()
            if value is not None
        ]
        types = None if result_types is None else self._make_types(result_types)
        block, before = self._point()
        values = self._visible(operands, block, before, name)
        blocks = [self._own(region, Block) for region in regions]
        if len(self._loose_regions.intersection(blocks)) != len(blocks):
            raise Error(f"{name}: each region must be a new one, or one that was taken")
        self._check_nesting(name, block, blocks, max(map(region_nesting, blocks), default=0))
        op = self._call(_ir.create, self._address, encode(name), values, named, types, blocks)
        self._loose_regions.difference_update(blocks)
        self._needs_verifying |= bool(blocks) or name.startswith("builtin.")
        return Operation(self._scope, op)

    def constant(self, value: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Value:
        """Copies an array or a number into the program: `b.constant(0.5, x.dtype)`."""
        variable = to_variable(value, dtype)
        self._point()
        return Value(self._scope, self._call(_ir.create_constant, self._address, variable))

    def input(self, name: str, of: Type) -> Value:
        return self.create("builtin.input", attrs={"name": name}, result_types=[of]).result

    def output(self, name: str, value: Value) -> None:
        self.create("builtin.output", [value], {"name": name})

    def parameter(self, name: str, value: npt.ArrayLike) -> Value:
        """Stores a weight under a name, and reads it. A pass uses `constant` instead."""
        variable = to_variable(value)
        (stored,) = self._make_types([TensorType(*variable.describe())])
        self._call(_ir.set_parameter, self._address, encode(name), stored, variable)
        return self("builtin.get_parameter", name=name)

    @contextlib.contextmanager
    def region(self, *argument_types: Type) -> Iterator[Block]:
        """Builds inside a new region, for a later `create`. `end_region` ends it."""
        region = self._call(_ir.new_region, self._address, self._make_types(argument_types))
        self._loose_regions.add(region)
        outer = _ir.insertion_point(self._address)
        _ir.set_insertion_point(self._address, region, 0)
        try:
            yield Block(self._scope, region)
        finally:
            self._call(_ir.set_insertion_point, self._address, *outer)

    def end_region(self, *values: Value) -> None:
        """Creates the `builtin.yield` that gives a region's results."""
        self.create("builtin.yield", values)

    def take_region(self, op: Operation, index: int = 0) -> Block:
        """Moves a region out of an operation that is about to be replaced."""
        if index not in range(len(_ir.op_regions(self._editable(op)))):
            raise Error(f"{op.name} has no region {index}")
        region = self._call(_ir.take_region, self._address, op.address, index)
        self._loose_regions.add(region)
        self._needs_verifying = True
        return Block(self._scope, region)

    def insert_before(self, op: Operation) -> None:
        """New operations also take the location of `op`."""
        self._insert_beside(op, self._editable(op))

    def insert_after(self, op: Operation) -> None:
        """New operations also take the location of `op`."""
        self._insert_beside(op, _ir.op_next(self._editable(op)))

    def insert_at_end(self, block: Block) -> None:
        _ir.set_insertion_point(self._address, self._own(block, Block), 0)

    def set_location(self, location: str) -> None:
        """Names the source layer of the operations that are created from now on."""
        self._call(_ir.set_location, self._address, encode(location))

    def replace(self, op: Operation, values: Value | Sequence[Value | None]) -> None:
        """Gives the uses of `op`'s results to `values`, and erases it. None suits an unused one."""
        listed = list(values) if isinstance(values, list | tuple) else [values]
        addresses = [0 if value is None else self._own(value, Value) for value in listed]
        for result, value in zip(_ir.op_results(self._editable(op)), addresses):
            self._check_takes_uses(result, value)
        self._needs_verifying |= op.name == "builtin.yield"
        self._call(_ir.replace_op, self._address, op.address, addresses)

    def replace_uses(self, value: Value, replacement: Value) -> None:
        """All uses but that by the replacement's own producer."""
        addresses = self._own(value, Value), self._own(replacement, Value)
        self._check_takes_uses(*addresses)
        self._call(_ir.replace_uses, self._address, *addresses)

    def erase(self, op: Operation) -> None:
        """Its results must be unused."""
        self._needs_verifying |= name_of(self._editable(op)) == "builtin.yield"
        self._call(_ir.erase, self._address, op.address)

    def move_here(self, op: Operation) -> None:
        address = self._editable(op)
        block = self._point()[0]
        self._check_nesting(op.name, block, _ir.op_regions(address), nesting_inside(address))
        self._needs_verifying = True
        self._call(_ir.move, self._address, address)

    def set_operands(self, op: Operation, operands: Sequence[Value | None]) -> None:
        operands = list(operands)
        address = self._editable(op)
        values = self._visible(operands, _ir.op_block(address), address, op.name)
        self._call(_ir.set_operands, self._address, address, values)

    def set_attr(self, op: Operation, name: str, value: Any) -> None:
        attr = self._call(make_attr, self._context, value)
        self._needs_verifying |= name_of(self._editable(op)).startswith("builtin.")
        self._call(_ir.set_attr, self._address, op.address, encode(name), attr)

    def apply_patterns(self, pattern: Rewrite, *names: str | Operator) -> None:
        """Calls `pattern` on the operations of these names, or on all, until nothing changes.

        Unused pure operations are erased on the way.
        """
        wanted = set(map(str, names))

        def visit(op: int) -> None:
            if not wanted or name_of(op) in wanted:
                self._scope.is_suspended = False
                try:
                    self._rewrite(pattern, op)
                finally:
                    self._scope.is_suspended = True

        self._scope.check("Builder")
        if self._root != self._body:
            raise Error("patterns can be applied only by a pass or an edit")
        self._verify()
        self._call(_ir.apply_patterns, self._address, visit)

    def _rewrite(self, rewrite: Rewrite, address: int) -> None:
        op = Operation(self._scope, address)
        values = rewrite(self, op)
        if values is not None:
            self.replace(op, values)
        self._verify()

    def _verify(self) -> None:
        """Before the host goes on with the program, which it trusts to be well formed."""
        if self._needs_verifying and self._root == self._body:
            _ir.verify(self._program)
        self._needs_verifying = False

    def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        self._scope.check("Builder")
        try:
            self._scope.is_suspended = True
            return function(*arguments)
        finally:
            self._scope.is_suspended = False

    def _make_types(self, types: Iterable[Type]) -> list[int]:
        return [self._call(make_type, self._context, given) for given in types]

    def _own(self, handle: object, kind: type[Handle]) -> int:
        self._scope.check("Builder")
        if not isinstance(handle, kind):
            hint = "; `constant` makes one of a number or an array" if kind is Value else ""
            raise Error(f"expected {kind.__name__}, got {type(handle).__name__}{hint}")
        address = handle.address
        if handle._scope is not self._scope:
            raise Error(f"{handle!r} is not of this edit or callback; find it in `builder.body`")
        return address

    def _editable(self, op: Operation) -> int:
        address = self._own(op, Operation)
        self._check_reach(_ir.op_block(address))
        return address

    def _check_reach(self, block: int) -> None:
        root = blocks_around(block)[-1] if block else 0
        if root != self._root and root not in self._loose_regions:
            raise Error("a rule can edit only around its own operation")

    def _point(self) -> tuple[int, int]:
        self._scope.check("Builder")
        block, before = _ir.insertion_point(self._address)
        self._check_reach(Block(self._scope, block).address)
        while before and _ir.op_is_erased(before):
            before = _ir.op_next(before)
        if before and _ir.op_block(before) != block:
            raise Error(f"the builder is placed before {name_of(before)}, which has moved")
        # The end of a region is after its yield.
        self._needs_verifying |= not before and bool(_ir.block_parent(block))
        return block, before

    def _insert_beside(self, op: Operation, before: int) -> None:
        _ir.set_insertion_point(self._address, _ir.op_block(op.address), before)
        self._needs_verifying |= op.name == "builtin.yield"
        self.set_location(op.location)

    def _visible(self, values: list[Value | None], block: int, before: int, user: str) -> list[int]:
        addresses = [0 if value is None else self._own(value, Value) for value in values]
        for index, address in enumerate(addresses):
            if address and not is_visible(address, block, before, self._body):
                raise Error(f"{user}: operand {index} is not defined before it")
        return addresses

    def _check_takes_uses(self, value: int, replacement: int) -> None:
        producer = replacement and _ir.value_producer(replacement)[0]
        for user in _ir.value_users(value) if replacement else []:
            block = _ir.op_block(user)
            self._check_reach(block)
            if user != producer and not is_visible(replacement, block, user, self._body):
                raise Error(f"the replacement is not defined before its user {name_of(user)}")

    def _check_nesting(self, name: str, block: int, regions: list[int], depth: int) -> None:
        around = blocks_around(block)
        if set(around).intersection(regions):
            raise Error(f"{name} cannot be put inside its own region")
        if len(around) - 1 + depth > MAX_NESTING:
            raise Error(f"{name}: regions nest deeper than the limit of {MAX_NESTING}")
