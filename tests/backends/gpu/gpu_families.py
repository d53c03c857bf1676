"""Seeded random programs aimed at the variants and the edges of the GPU kernels.

A family's function may give the backend's options for its case.
"""

import math

import numpy as np
from cpu_cases.case import Family
from cpu_cases.convolutions import any_convolution, centred_conv, epilogue, gate, weights
from cpu_cases.elementwise import TAME_UNARY, unary_op

FAMILIES = {}
TILES = {"128x64": 16, "64x64": 32, "128x32": 16, "128x16": 16, "32x32": 64}  # And their depths.
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32")


def family(count, tolerance=2e-6):
    def register(build):
        FAMILIES[build.__name__] = Family(build, count, tolerance)
        return build

    return register


def tiling(case):
    return {"tile": list(TILES)[case.index % len(TILES)], "splits": case.choice([1, 1, 2, 3, 7])}


def near_a_multiple(case, size, most=2):
    return size * case.randint(1, most) + case.choice([-4, -1, 0, 0, 1, 4])


@family(60, tolerance=5e-6)
def tile_edges(case):
    options = tiling(case)
    rows, columns = (near_a_multiple(case, int(size)) for size in options["tile"].split("x"))
    depth = near_a_multiple(case, TILES[options["tile"]], 5)
    flips = {"transpose_a": case.chance(0.2), "transpose_b": case.chance()}
    a = case.input(case.array([rows, depth][:: -1 if flips["transpose_a"] else 1], -1, 2))
    b = case.operand(weights(case, [depth, columns][:: -1 if flips["transpose_b"] else 1], depth))
    case.output(epilogue(case, case.op("matmul", a, b, **flips), [rows, columns]), 2)
    return options


@family(70, tolerance=5e-6)
def tiled_windows(case):
    any_convolution(case, "conv" if case.index < 40 else "conv_transpose")
    return tiling(case)


@family(20, tolerance=5e-6)
def tiled_gates(case):
    dims = [case.randint(1, 3), *case.sizes(2, 1, 9), case.width()]
    outputs = case.width()
    x = centred_conv(case, gate(case, case.input(case.array(dims)), dims), dims[3], outputs, [1, 1])
    dims[3] = outputs
    case.output(epilogue(case, gate(case, x, dims), dims), 4)
    return tiling(case)


@family(24, tolerance=5e-6)
def depthwise_variants(case):
    """The first eight are large enough for a thread to take several pixels."""
    size, stride = (3, 5)[case.index % 2], (1, 2)[case.index // 2 % 2]
    outputs = [case.randint(1, 2), *case.sizes(2, 1, 9), 4 * case.randint(1, 9)]
    if case.index < 8:
        outputs = [1, 48, case.randint(45, 48), 256]
    elif case.chance(0.3):
        size = case.choice([1, 2, 7])
    channels = outputs[3]
    dims = [outputs[0], *(stride * (n - 1) + 2 - size % 2 for n in outputs[1:3]), channels]
    y = case.op(
        "conv",
        case.dense_input(case.array(dims)),
        case.constant(weights(case, [channels, size, size, 1], size * size)),
        strides=[stride] * 2,
        dilations=[1, 1],
        pads=[(size - 1) // 2] * 4,
        groups=channels,
    )
    case.output(epilogue(case, y, outputs))


@family(20, tolerance=5e-6)
def late_broadcasts(case):
    """Only the run tells that a fused gate or residual is larger than the layer's result."""
    channels = case.choice([3, 8])
    full = [2, 3, 5]
    small = [1 if case.chance(0.6) else size for size in full]

    def unknown(dims, declared=(None, None, None)):
        return case.program.input(case.array([*dims, channels]), [*declared, channels])

    x, kind = unknown(small), case.index % 4
    if kind == 0:
        x = case.op("mul", x, unknown([2, 1, 1], [None, 1, 1]))
    if kind == 3:
        x = case.op("matmul", x, case.constant(weights(case, [channels] * 2, channels)))
    else:
        size, groups = (1, 3, 3)[kind], channels if kind == 2 else 1
        filter = case.constant(weights(case, [channels, size, size, channels // groups], 9))
        window = {"strides": [1, 1], "dilations": [1, 1], "pads": [], "same": True}
        x = case.op("conv", x, filter, groups=groups, **window)
    if case.chance():
        x = case.op("mul", x, unknown([2, 1, 1], [None, 1, 1]))
    case.output(case.op("add", x, unknown(full)))


@family(16, tolerance=5e-6)
def excitations(case):
    sizes = case.sizes(2, 40, 70) if case.large else case.sizes(2, 1, 9)
    channels, hidden = case.width(), (512, 513, case.width(), case.width())[min(case.index, 3)]
    y = x = case.input(case.array([case.randint(1, 3), *sizes, channels], -1, 2))
    y = case.op("reduce", y, kind="mean", axes=[1, 2], keep_dims=True)
    for inputs, outputs in ((channels, hidden), (hidden, channels)):
        y = centred_conv(case, y, inputs, outputs, [1, 1])
        if case.chance(0.8):
            y = unary_op(case, case.choice(TAME_UNARY), y)
    if case.chance():
        y = case.op("add", y, case.constant(np.float32(1)))
    case.output(case.op("mul", x, y))


@family(18, tolerance=1e-5)
def long_lanes(case):
    """Several blocks to a lane, or several turns for each thread."""
    dims, axis = case.choice([([2, 70_001], 1), ([3001, 37], 0), ([2, 9000, 3], 1)])
    kind = ("sum", "mean", "max", "arg", "scan", "softmax")[case.index % 6]
    dtype = case.choice(["float32", "float64"] + ["int32"] * (kind != "softmax") * 2)
    x = case.input(case.array(dims, -3, 9, dtype))
    if kind == "arg":
        y = case.op("arg_reduce", x, kind=case.choice(["min", "max"]), axis=axis)
    elif kind == "scan":
        flags = {"exclusive": case.chance(), "reverse": case.chance()}
        y = case.op("scan", x, kind="sum", axis=axis, **flags)
    elif kind == "softmax":
        y = case.op("softmax", x, axis=axis)
    else:
        y = case.op("reduce", x, kind=kind, axes=[axis])
    case.output(y)


@family(20, tolerance=0)
def sorts(case):
    dims = case.sizes(case.randint(1, 3), 1, 3)
    axis = case.randrange(len(dims))
    dims[axis] = case.choice([1024, 1025, 5000]) if case.large else case.width()
    dtype = case.choice(["float32", "float32", "float16", "float64", "int32", "int64"])
    x = case.array(dims, -20, 20, dtype).round()
    x = case.spiked(x * np.sign(case.array(dims, dtype=dtype))) if "float" in dtype else x
    k = case.ints([case.choice([dims[axis], case.randint(1, dims[axis])])])
    for result in case.op("top_k", case.input(x), k, results=2, axis=axis, largest=case.chance()):
        case.output(result)


@family(30, tolerance=0)
def scatters(case):
    """Many updates meet at one place, and must apply in their order."""
    dims = case.sizes(case.randint(1, 3), 1, 6)
    dtype = case.choice(["float32", "float64", "int32", "uint8"])
    picks = 2500 if case.large else case.randint(1, 40)
    attributes = {"reduce": ("none", "add", "min", "max")[case.index % 4]}
    if case.chance():
        axis = attributes["axis"] = case.randrange(len(dims))
        shape = [picks if i == axis else case.randint(1, size) for i, size in enumerate(dims)]
        name, indices = "scatter_elements", case.array(shape, -dims[axis], dims[axis], "int32")
    else:
        depth = case.randint(1, len(dims))
        shape = [picks, *dims[depth:]]
        columns = [case.array([picks], -size, size, "int64") for size in dims[:depth]]
        name, indices = "scatter_nd", np.stack(columns, 1)
    x, updates = (case.input(case.array(sizes, 0, 9, dtype)) for sizes in (dims, shape))
    case.output(case.op(name, x, case.input(indices), updates, **attributes))


def extreme_integers(case, dims, dtype):
    limits = np.iinfo(dtype)
    near = [limits.min, limits.min + 1, limits.max, limits.max - 1, 1, 2, 3, 7]
    near += [-1, -2, -7] * (limits.min < 0)
    return np.array(case.choices(near, k=math.prod(dims)), dtype).reshape(dims)


@family(16, tolerance=0)
def integer_arithmetic(case):
    dtype = (*INTEGERS, "uint64")[case.index % 8]
    a, b = (extreme_integers(case, [5, 13], dtype) for _ in range(2))
    a, b = case.input(a), case.input(np.where(b == 0, b + 1, b))
    for name in "add sub mul div floor_div mod min max less equal and or xor".split():
        case.output(case.op(name, a, b))
    case.output(case.op("pow", b, a))
    for name in ["not"] + "abs neg sign relu".split() * (dtype != "uint64"):
        case.output(case.op(name, a))
    if dtype != "uint64":
        case.output(case.op("clamp", a, min=-2.5, max=case.choice([300.0, math.inf])))
        case.output(case.op("matmul", a, b, transpose_b=True))


@family(12, tolerance=0)
def all_casts(case):
    dtypes = (*INTEGERS, "uint64", "bool", "float16", "float32", "float64")
    dtype = dtypes[case.index]
    if "int" in dtype:
        x = extreme_integers(case, [40], dtype)
    else:
        # The last is just above a tie in f16, and a tie once it is rounded to f32.
        edges = [0, -0.9, 1.5, 255.5, -129, 65519, 2.0**31, 2.0**63, -1e19, 1e300, np.nan]
        with np.errstate(all="ignore"):
            x = np.array([*edges, 1 + 2.0**-11 + 2.0**-40]).astype(dtype)
    x = case.input(x)
    for to in dtypes:
        case.output(case.op("cast", x, to=np.dtype(to)))


@family(4, tolerance=5e-6)
def wide_rnns(case):
    """A launch for each step."""
    cell, gates = [("lstm", 4), ("gru", 3), ("tanh", 1), ("relu", 1)][case.index]
    steps, batch, features, hidden = 4, 2, 9, 150 if gates > 1 else 260
    results = case.op(
        "rnn",
        case.input(case.array([steps, batch, features])),
        *(case.constant(weights(case, [gates * hidden, n], 4 * n)) for n in (features, hidden)),
        *(case.constant(case.array([gates * hidden], -1, 1)) for _ in range(2)),
        *(case.input(case.array([batch, hidden], -1, 1)) for _ in range(2)),
        case.input(np.array([steps, case.randrange(steps)])),
        results=3,
        cell=cell,
        reverse=case.chance(),
    )
    for result in results:
        case.output(result)
