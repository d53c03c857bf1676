"""Elementwise operators, alone and in chains."""

import math

import numpy as np

from cpu_cases.case import family

UNARY = """abs neg sign floor ceil round trunc sqrt exp expm1 log log1p sin cos tan asin acos atan
    tanh erf relu sigmoid silu hard_swish clamp hard_sigmoid gelu""".split()
BINARY = "add sub mul div min max pow atan2 mod floor_div prelu equal less less_equal".split()
# These keep values small and errors from growing, so that any chain of them can be compared.
TAME_UNARY = "abs neg tanh erf relu sigmoid silu hard_swish clamp hard_sigmoid gelu".split()
TAME_BINARY = "add sub min max".split()


def unary_op(case, name, x):
    attributes = {
        "clamp": {"min": case.choice([-math.inf, -0.5]), "max": case.choice([0.75, math.inf])},
        "hard_sigmoid": {"slope": 0.3, "offset": 0.4},
        "gelu": {"approximate": case.chance()},
    }
    return case.op(name, x, **attributes.get(name, {}))


def operand_shapes(case, count):
    dims = case.shape(0)
    shapes = [dims] + [dims if case.chance(0.3) else case.broadcastable(dims) for _ in range(count)]
    chosen = shapes[1:] if case.chance(0.2) else case.sample(shapes[:count], count)
    return chosen, max(map(len, chosen))


@family(3 * len(UNARY))
def unary(case):
    dims = case.shape(0)
    x = case.input(case.spiked(case.array(dims, -5, 5)))
    case.output(unary_op(case, UNARY[case.index % len(UNARY)], x), len(dims))


@family(6 * len(BINARY))
def binary(case):
    name = BINARY[case.index % len(BINARY)]
    shapes, rank = operand_shapes(case, 2)
    a, b = (case.spiked(case.array(dims)) for dims in shapes)
    if "equal" in name:
        a, b = a.round(), b.round()
    case.output(case.op(name, case.input(a), case.input(b)), rank)


@family(20, tolerance=0)
def logic(case):
    shapes, rank = operand_shapes(case, 4)
    p, q = (case.input(case.array(dims, dtype="bool")) for dims in shapes[:2])
    condition = case.op(("and", "or", "xor")[case.index % 3], p, case.op("not", q))
    if case.chance():
        case.output(condition)
    case.output(
        case.op("select", condition, *(case.input(case.array(d)) for d in shapes[2:])), rank
    )


@family(20, tolerance=0)
def casts(case):
    dtype, high = case.choice(
        [("float32", 2), ("bool", 2), ("uint8", 256), ("int32", 2**31), ("int64", 2**62)]
    )
    dims = case.shape(0)
    x = case.array(dims, 0 if dtype == "uint8" else -high, high, dtype)
    x = (x * case.array(dims, dtype="bool")).astype(dtype)
    x = case.input(case.spiked(x) if dtype == "float32" else x)
    case.output(case.op("cast", x, to=np.dtype("float32")), len(dims))
    case.output(case.op("cast", x, to=np.dtype("bool")), len(dims))


@family(40, tolerance=1e-5)
def chains(case):
    """Some have more steps or inputs than one formula holds, and some values escape."""
    dims = case.shape()
    values = [case.input(case.array(dims))]
    for _ in range(case.randint(2, 30)):
        if case.chance(0.4):
            values.append(unary_op(case, case.choice(TAME_UNARY), values[-1]))
        elif case.chance(0.3):
            values.append(case.op(case.choice(["min", "max"]), values[-1], case.choice(values)))
        else:
            other = case.operand(case.array(case.broadcastable(dims), -1, 1))
            if case.chance(0.2):
                other = case.op("sigmoid", other)
            pair = case.sample([values[-1], other], 2)
            values.append(case.op(case.choice([*TAME_BINARY, "mul"]), *pair))
        if case.chance(0.05):
            case.output(values[-1])
    case.output(case.op("add", values[-1], values[0]), len(dims))


@family(10)
def overlapping_operands(case):
    """A result must not take the memory of an operand that another operand still reads."""
    size = case.width() + 200 * case.large
    x = case.op("softmax", case.dense_input(case.array([size, size])), axis=1)
    views = [
        lambda: case.op("transpose", x, perm=[1, 0]),
        lambda: case.slice(x, [0], [0], [1], [1]),
        lambda: case.slice(x, [1], [0], [1], [1]),
    ]
    y = case.op("sub", x, views[case.index % 3]())
    case.output(case.op("reduce", y, kind="max", axes=[0]))
