"""The limits of a checkpoint's contents, which hold for saving and for loading."""

import math
import sys
from collections.abc import Mapping
from typing import Any

from oarlock._error import Error

_MAX_NESTING = 64
_MAX_REPEATS = 2**24
_MAX_KEY_ITEMS = 64
_MAX_KEY_BYTES = 2**16
_MAX_RANK = 64  # NumPy's.
_SEQUENCES = (list, tuple, set, frozenset)


def element_count(shape: Any) -> int:
    if not isinstance(shape, list | tuple) or len(shape) > _MAX_RANK:
        raise ValueError(f"a shape is no list of at most {_MAX_RANK} sizes")
    if not all(type(size) is int and 0 <= size < 2**63 for size in shape):
        raise ValueError("a shape holds what is no size")
    count: int = math.prod(shape)
    return count


def checked_key(key: Any) -> Any:
    """Each use of a key hashes all of it, and a deep one would overflow the interpreter's stack."""
    parts, size = [key], 0
    for part in parts:
        size += sys.getsizeof(part)
        if isinstance(part, tuple | frozenset):
            parts.extend(part)
        if len(parts) > 1 + _MAX_KEY_ITEMS or size > _MAX_KEY_BYTES:
            raise Error(
                f"a key is above the limit of {_MAX_KEY_ITEMS} items or {_MAX_KEY_BYTES} bytes"
            )
    return key


def check_structure(root: Any) -> None:
    """A few lists that hold each other twice would take for ever to print or to convert."""
    # Holds each container too, lest another get its id.
    seen: dict[int, tuple[int, int, object]] = {}
    repeats = 0

    def measure(container: Any, depth: int) -> tuple[int, int]:
        """The count of the values inside, and the levels that they fill."""
        nonlocal repeats
        count, levels, _ = seen.get(id(container), (0, 1, None))
        if depth + levels > _MAX_NESTING:
            raise Error(f"it holds itself, or nests deeper than the limit of {_MAX_NESTING}")
        if id(container) in seen:
            repeats += count
            if repeats > _MAX_REPEATS:
                raise Error(f"it repeats more than the limit of {_MAX_REPEATS} values")
            return count, levels
        seen[id(container)] = 0, _MAX_NESTING + 1, container  # For if it is met inside itself.
        if not isinstance(container, list | tuple):
            for key in container:
                checked_key(key)
        for value in container.values() if isinstance(container, Mapping) else container:
            count += 1
            if isinstance(value, (*_SEQUENCES, Mapping)):
                inside, below = measure(value, depth + 1)
                count, levels = count + inside, max(levels, below + 1)
        seen[id(container)] = count, levels, container
        return count, levels

    measure([root], -1)
