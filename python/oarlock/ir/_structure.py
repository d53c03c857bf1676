"""Questions about nesting and order, which the builder asks before it lets the host edit."""

from collections.abc import Iterator

from oarlock import _ir

MAX_NESTING = 64


def places_around(block: int, before: int = 0) -> Iterator[tuple[int, int]]:
    """An insertion point, and then the place of each operation that holds it."""
    while block:
        yield block, before
        before = _ir.block_parent(block)
        block = before and _ir.op_block(before)


def blocks_around(block: int) -> list[int]:
    """From the block itself to its root: the program's body, or a region that nothing holds."""
    return [outer for outer, _ in places_around(block)]


def nesting_inside(op: int) -> int:
    deepest = 0
    for region in _ir.op_regions(op):
        deepest = max(deepest, region_nesting(region))
    return deepest


def region_nesting(region: int) -> int:
    deepest = 1
    op = _ir.block_first(region)
    while op:
        deepest = max(deepest, 1 + nesting_inside(op))
        op = _ir.op_next(op)
    return deepest


def is_visible(value: int, block: int, before: int, body: int) -> bool:
    """At an insertion point. In a region that is not placed yet, outer values count as visible."""
    home = _ir.value_block(value)
    producer = _ir.value_producer(value)[0]
    outer = block
    for outer, user in places_around(block, before):
        if outer == home:
            return not producer or not user or bool(_ir.op_precedes(producer, user))
    return outer != body
