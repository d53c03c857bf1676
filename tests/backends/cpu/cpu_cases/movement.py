"""Operators that only move elements, and so must be exact."""

import math

import numpy as np

from cpu_cases.case import family


def any_array(case, dims, dtype=None):
    dtype = dtype or any_dtype(case)
    return case.array(dims, 0, 200, dtype)


def any_dtype(case):
    return case.choice(["float32"] * 4 + ["int64", "uint8", "float16"])


def random_slice(case, dims):
    """The arguments of a slice, and the shape that it gives."""
    axes = case.sample(range(len(dims)), case.randint(1, len(dims)))
    slices, dims = [], list(dims)
    for axis in axes:
        size, step = dims[axis], case.choice([1, 1, 1, 2, 3, -1, -2])
        bounds = [case.randint(0, size // 2), case.choice([-1, size // 2 + 1, size + 5])]
        slices.append((*bounds[:: 1 if step > 0 else -1], step))
        dims[axis] = len(range(size)[slice(*slices[-1])])
    return [axes, *map(list, zip(*slices))], dims


def regrouped(case, dims):
    """The same elements with some axes split and some joined."""
    result = [1]
    for size in dims:
        factor = case.choice([n for n in (1, 2, 3, 4) if size % n == 0])
        for part in (factor, size // factor):
            if case.chance(0.4):
                result[-1] *= part
            else:
                result.append(part)
    return result


@family(40, tolerance=0)
def transposes(case):
    dims = case.shape(2)
    if case.chance():
        dims = [
            case.randint(1, 2),
            *case.sample([case.randint(2, 6), case.width() * 300**case.large], 2),
        ]
    perm = case.sample(range(len(dims)), len(dims))
    case.output(case.op("transpose", case.input(any_array(case, dims)), perm=perm), len(dims))


@family(60, tolerance=0)
def views_of_views(case):
    dims = case.shape(2)
    x = case.input(any_array(case, dims))
    for _ in range(case.randint(1, 5)):
        kind = case.choice(["transpose", "slice", "reshape", "squeeze", "unsqueeze", "broadcast"])
        if kind == "transpose":
            perm = case.sample(range(len(dims)), len(dims))
            x, dims = case.op(kind, x, perm=perm), [dims[axis] for axis in perm]
        elif kind == "slice":
            arguments, dims = random_slice(case, dims)
            x = case.slice(x, *arguments)
        elif kind == "reshape" and len(dims) < 5 and math.prod(dims) > 0:
            dims = regrouped(case, dims)
            x = case.op(kind, x, case.ints(dims))
        elif kind == "squeeze" and 1 in dims[1:]:
            axis = dims.index(1, 1)
            x, dims = case.op(kind, x, axes=[axis]), dims[:axis] + dims[axis + 1 :]
        elif kind == "unsqueeze" and len(dims) < 8:
            axis = case.randint(0, len(dims))
            x, dims = case.op(kind, x, axes=[axis]), [*dims[:axis], 1, *dims[axis:]]
        elif kind == "broadcast":
            dims = [2 if size == 1 and case.chance() else size for size in dims]
            x = case.op(kind, x, case.ints(dims))
    case.output(x, len(dims))


@family(10, tolerance=0)
def tiles(case):
    dims = case.shape()
    repeats = case.ints(case.sizes(len(dims), 1, 3))
    case.output(case.op("tile", case.input(any_array(case, dims)), repeats), len(dims))


@family(30, tolerance=0)
def concats(case):
    """Parts are inputs, results that can be made in place, repeats and other concatenations."""
    dims = case.shape()
    axis = case.randrange(len(dims))

    def part(depth):
        if depth < 2 and case.chance(0.2):
            return case.op("concat", part(depth + 1), part(depth + 1), axis=axis)
        x = case.input(case.array([*dims[:axis], case.randint(0, dims[axis]), *dims[axis + 1 :]]))
        return case.op("abs", x) if case.chance(0.7) else x

    parts = [part(0) for _ in range(case.randint(1, 3))]
    parts.append(case.choice(parts))
    if case.chance():
        case.output(case.op("neg", parts[0]))
    case.output(case.op("neg", case.op("concat", *parts, axis=axis)), len(dims))


@family(20, tolerance=0)
def slice_updates(case):
    dims = case.shape()
    (axes, *bounds), part = random_slice(case, dims)
    x = case.op("neg", case.input(case.array(dims)))
    if case.chance(0.3):
        update = case.slice(x, list(range(len(dims))), [0] * len(dims), part, [1] * len(dims))
    else:
        update = case.input(case.array(case.broadcastable(part)))
    y = case.op("update_slice", x, update, *map(case.ints, bounds), axes=axes)
    case.output(case.op("abs", y), len(dims))


@family(30, tolerance=0)
def pads(case):
    dims, dtype = case.shape(), any_dtype(case)
    mode = ("constant", "reflect", "edge", "wrap")[case.index % 4]
    amounts = [case.choice([0, 0, 1, 4, -(size // 2)]) for size in dims * 2]
    value = case.constant(np.array(7, dtype)) if mode == "constant" and case.chance() else None
    x = case.input(any_array(case, dims, dtype))
    case.output(case.op("pad", x, case.ints(amounts), value, mode=mode), len(dims))


@family(20, tolerance=0)
def gathers(case):
    dims = case.shape()
    axis = case.randrange(len(dims))
    dtype = case.choice(["int32", "int64"])
    indices = case.array(case.sizes(case.randint(0, 2), 1, 4), -dims[axis], dims[axis], dtype)
    case.output(
        case.op("gather", case.operand(any_array(case, dims)), case.input(indices), axis=axis)
    )
