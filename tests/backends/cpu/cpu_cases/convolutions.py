"""Convolutions and products by a constant, with all that is fused into them."""

import math

import numpy as np

from cpu_cases.case import family
from cpu_cases.elementwise import TAME_UNARY, unary_op
from cpu_cases.images import window

CHANNELS = (1, 3, 4, 8, 12, 16, 19, 24, 32, 40, 70)
# Winograd's transforms lose a digit or two.
WINOGRAD_TOLERANCE = 5e-5


def weights(case, dims, fan_in):
    return case.array(dims) / np.float32(math.sqrt(fan_in))


def any_convolution(case, name):
    axes = 2 if case.large else case.choice([1, 2, 2, 2, 3])
    sizes = case.sizes(axes, 12, 24) if case.large else case.sizes(axes, 1, 7)
    kernel = case.sizes(axes, 1, 3 if axes == 3 else 4)
    groups, inputs, outputs = case.choice(
        [
            (1, *case.choices(CHANNELS, k=2)),
            (1, *case.choices(CHANNELS, k=2)),
            (case.randint(2, 3), *case.choices(CHANNELS[:7], k=2)),
            (case.choice(CHANNELS), 1, case.choice([1, 1, 2])),
        ]
    )
    attributes = window(case, sizes, kernel)
    if name == "conv_transpose":
        if case.chance(0.3):
            attributes.update(strides=kernel, dilations=[1] * axes)
        attributes["pads"] = [case.randint(0, (size - 1) // 2) for size in kernel * 2]
        attributes["output_padding"] = [case.randrange(step) for step in attributes["strides"]]
    make = case.constant if case.chance(0.8) else case.input
    y = case.op(
        name,
        case.input(case.array([case.randint(1, 2), *sizes, groups * inputs], -1, 2)),
        make(weights(case, [groups * outputs, *kernel, inputs], inputs * math.prod(kernel))),
        make(case.array([groups * outputs])) if case.chance() else None,
        groups=groups,
        **attributes,
    )
    case.output(y, axes + 2)


@family(60, tolerance=WINOGRAD_TOLERANCE)
def convs(case):
    any_convolution(case, "conv")


@family(40, tolerance=5e-6)
def conv_transposes(case):
    any_convolution(case, "conv_transpose")


def layer(case, x, dims, kind):
    """A padded layer of a kind that real networks use. Gives its result and that one's shape."""
    batch, *sizes, inputs = dims
    outputs = inputs if kind == "depthwise" else case.choice(CHANNELS)
    groups = inputs if kind == "depthwise" else 1
    taps = {
        "pointwise": [1],
        "depthwise": [3, 3, 5, 7],
        "dense": [3, 3, 3, 3, 5, 5, 11],
        "upward": [2],
    }
    size = case.choice(taps[kind])
    filter_dims = [outputs, size, size, inputs // groups]
    operands = [x, case.constant(weights(case, filter_dims, math.prod(filter_dims[1:])))]
    operands.append(case.constant(case.array([outputs], -0.5, 0.5)) if case.chance(0.7) else None)
    if kind == "upward":
        attributes = {"strides": [2, 2], "pads": [0] * 4, "output_padding": [0, 0]}
        y = case.op("conv_transpose", *operands, dilations=[1, 1], **attributes)
        return y, [batch, 2 * sizes[0], 2 * sizes[1], outputs]
    strides = case.choice([[1, 1]] * 4 + [[2, 2], [2, 1], [1, 2]])
    attributes = {"strides": strides, "pads": [size // 2] * 4, "groups": groups}
    y = case.op("conv", *operands, dilations=[1, 1], **attributes)
    return y, [batch, *(-(-n // step) for n, step in zip(sizes, strides)), outputs]


def gate(case, x, dims):
    return case.op("mul", x, case.input(case.array([dims[0], 1, 1, dims[-1]], 0.5, 1.5)))


def residual(case, x, dims):
    if len(dims) == 4 and dims[1] % 2 == 0 and dims[2] % 2 == 0 and case.chance(0.7):
        small = case.input(case.array([dims[0], dims[1] // 2, dims[2] // 2, dims[3]]))
        other = enlarged(case, small, [2, 2])
    else:
        shape = dims if case.chance(0.8) else case.broadcastable(dims[:-1]) + dims[-1:]
        other = case.input(case.array(shape))
    return case.op("add", *case.sample([x, other], 2))


def epilogue(case, x, dims):
    def per_channel(name):
        return case.op(name, x, case.constant(case.array(case.choice([[], dims[-1:]]), 0.5, 1.5)))

    if len(dims) == 4 and case.chance(0.15):
        x = gate(case, x, dims)
    if case.chance(0.2):
        x = residual(case, x, dims)
    if case.chance(0.7):
        x = per_channel("prelu") if case.chance(0.1) else unary_op(case, case.choice(TAME_UNARY), x)
    for name in ("mul", "add"):
        if case.chance(0.3):
            x = per_channel(name)
    return residual(case, x, dims) if case.chance(0.2) else x


@family(60, tolerance=WINOGRAD_TOLERANCE)
def networks(case):
    sizes = case.sizes(2, 20, 44) if case.large else case.sizes(2, 1, 14)
    dims = [case.choice([1, 1, 2]), *sizes, case.choice(CHANNELS)]
    if case.chance(0.2):
        planes = case.dense_input(case.array([dims[0], dims[3], *sizes]))
        x = case.op("transpose", planes, perm=[0, 2, 3, 1])
    else:
        x = case.input(case.array(dims))
    for _ in range(case.randint(1, 4)):
        kinds = ["pointwise", "depthwise"] * 2 + ["dense"] + ["upward"] * (max(dims[1:3]) < 15)
        if case.chance(0.15):
            x = gate(case, x, dims)
        x, dims = layer(case, x, dims, case.choice(kinds))
        x = epilogue(case, x, dims)
    case.output(x, 4)


@family(10, tolerance=WINOGRAD_TOLERANCE)
def wide_dense_layers(case):
    dims = [case.randint(1, 2), *case.sizes(2, 6, 26), case.choice([32, 40, 64, 96])]
    x, dims = layer(case, case.input(case.array(dims)), dims, "dense")
    case.output(epilogue(case, x, dims), 4)


@family(30, tolerance=1e-5)
def linears(case):
    dims = [*case.sizes(case.randint(0, 2), 1, 3), case.choice([1, 5, 40]), case.width()]
    if case.large:
        dims[-1] = case.randint(300, 900)
    x = case.input(case.array(dims, -1, 2))
    for _ in range(case.randint(1, 2)):
        shape, flipped = [dims[-1], case.width()], case.chance()
        matrix = case.constant(weights(case, shape[:: -1 if flipped else 1], dims[-1]))
        dims = [*dims[:-1], shape[1]]
        x = case.op("matmul", x, matrix, transpose_b=flipped)
        x = epilogue(case, case.op("add", x, case.constant(case.array(dims[-1:]))), dims)
    case.output(x, len(dims))


def centred_conv(case, x, inputs, outputs, kernel):
    filter = case.constant(weights(case, [outputs, *kernel, inputs], inputs * math.prod(kernel)))
    bias = case.constant(case.array([outputs])) if case.chance() else None
    pads = [size // 2 for size in kernel * 2]
    return case.op("conv", x, filter, bias, strides=[1, 1], dilations=[1, 1], pads=pads)


def enlarged(case, x, factors):
    scales = [float(factor) for factor in factors]
    return case.op("resize", x, kind="nearest", coordinates="asymmetric", scales=scales)


def pyramid(case, dims, levels):
    """Each level adds a narrow image, widened and perhaps gated, to the enlarged level above."""
    narrow = case.choice([1, 3, 12])
    if case.chance(0.8):
        source = case.input(case.array([*dims[:3], narrow]))
        x = centred_conv(case, source, narrow, dims[3], [1, 1])
    else:
        x = case.input(case.array(dims))
    if case.chance():
        x = gate(case, x, dims)
    if levels == 1:
        return x
    factors = case.choice([[2, 2], [2, 2], [2, 1], [1, 2]])
    sizes = [size // factor for size, factor in zip(dims[1:3], factors)]
    above = enlarged(case, pyramid(case, [dims[0], *sizes, dims[3]], levels - 1), factors)
    return case.op("add", *case.sample([x, above], 2))


@family(40, tolerance=WINOGRAD_TOLERANCE)
def pyramids(case):
    """What cpu-factor-convolutions takes apart."""
    batch, sizes = case.randint(1, 2), [4 * n for n in case.sizes(2, 1, 1 if case.large else 2)]
    if case.large:
        sizes[case.index // 5 % 2] = 220
    parts, channels = [], 0
    for _ in range(case.choice([1, 1, 2, 3])):
        width = case.choice([1, 24, 40, 64])
        if case.chance():
            parts.append(pyramid(case, [batch, *sizes, width], case.randint(1, 3)))
        else:
            factor = case.choice([1, 2, 4])
            dims = [batch, sizes[0] // factor, sizes[1] // factor, width]
            parts.append(enlarged(case, pyramid(case, dims, 1), [factor, factor]))
        channels += width
    x = case.op("concat", *parts, axis=3) if len(parts) > 1 else parts[0]
    kernel = case.choice([[3, 3], [3, 3], [1, 1], [5, 3], [1, 7]])
    dims = [batch, *sizes, case.choice(CHANNELS[:9])]
    case.output(epilogue(case, centred_conv(case, x, channels, dims[3], kernel), dims), 4)


@family(30, tolerance=1e-5)
def heads(case):
    """Layers into a few channels, which fill no vector."""
    sizes = case.sizes(2, 1, 9)
    if case.large:
        sizes[1] = case.randint(130, 300)
    dims = [case.randint(1, 2), *sizes, case.choice([4, 16, 18, 24, 64])]
    x = case.input(case.array(dims))
    if case.chance():
        x, dims = layer(case, x, dims, case.choice(["upward", "depthwise"]))
        x = case.op("relu", x)
    outputs, size = case.choice([1, 1, 2, 3, 4, 7]), case.choice([1, 1, 2, 2, 3])
    if size == 1:
        x = centred_conv(case, x, dims[3], outputs, [1, 1])
    else:
        filter = case.constant(weights(case, [outputs, size, size, dims[3]], dims[3]))
        attributes = {"strides": [size, size], "pads": [0] * 4, "output_padding": [0, 0]}
        x = case.op("conv_transpose", x, filter, dilations=[1, 1], **attributes)
    dims = [dims[0], dims[1] * size, dims[2] * size, outputs]
    x = epilogue(case, x, dims)
    if case.chance(0.3):
        x, dims = layer(case, case.op("relu", x), dims, "dense")
    case.output(x, 4)


@family(20, tolerance=WINOGRAD_TOLERANCE)
def dilated_layers(case):
    dilation, size = case.choice([2, 2, 3, 4, 6, 8, 9]), case.choice([3, 3, 5])
    dims = [case.randint(1, 2), *case.sizes(2, 1, 50 if case.large else 20), case.choice([16, 24])]
    outputs = case.choice([8, 19, 70])
    filter = case.constant(weights(case, [outputs, size, size, dims[3]], size * size * dims[3]))
    window = {"strides": [1, 1], "dilations": [dilation] * 2, "pads": [size // 2 * dilation] * 4}
    x = case.op("conv", case.input(case.array(dims)), filter, **window)
    case.output(epilogue(case, x, [*dims[:3], outputs]), 4)


@family(45)
def grouped_layers(case):
    """Groups that share a vector, and depthwise windows that are wide or dilated."""
    group = case.choice([1, 1, 2, 4, 8])
    sizes = case.sizes(2, 1, 50 if case.large else 20)
    dims = [case.randint(1, 2), *sizes, group * case.choice([2, 3, 8, 21])]
    size, dilation = case.choice([1, 3, 3, 5, 7, 11]), case.choice([1, 2, 3, 6])
    stride = case.choice([1, 1, 2])
    filter = case.constant(weights(case, [dims[3], size, size, group], size * size * group))
    x = case.op(
        "conv",
        case.input(case.array(dims)),
        filter,
        case.constant(case.array(dims[3:])),
        strides=[stride] * 2,
        dilations=[dilation] * 2,
        pads=[size // 2 * dilation] * 4,
        groups=dims[3] // group,
    )
    case.output(epilogue(case, x, [dims[0], *(-(-s // stride) for s in sizes), dims[3]]), 4)


@family(10, tolerance=1e-5)
def resized_parts(case):
    """A 1x1 convolution moves before the resizes that feed its concatenation."""
    batch, sizes = case.randint(1, 2), case.sizes(2, 6, 12)
    parts = [case.op("abs", case.input(case.array([batch, *sizes, 8])))]
    for _ in range(case.randint(1, 3)):
        coarse = case.op("abs", case.input(case.array([batch, *case.sizes(2, 1, 4), 8])))
        kind = case.choice(["nearest", "linear", "cubic"])
        parts.append(
            case.op("resize", coarse, case.ints(sizes), kind=kind, coordinates="half_pixel")
        )
    x = centred_conv(case, case.op("concat", *parts, axis=3), 8 * len(parts), 12, [1, 1])
    case.output(epilogue(case, x, [batch, *sizes, 12]), 4)


@family(10, tolerance=1e-5)
def large_kernels(case):
    size = (9, 7, 11, 13)[case.index % 4]
    sizes = case.sample([case.randint(1, 10), case.randint(10, 55)], 2)
    inputs, outputs = case.sample([19, case.choice([32, 70])], 2)
    if case.large:
        sizes, inputs, outputs = [2, 800] if case.index == 4 else [66, 60], 16, 17
    dims = [1 if case.large else case.randint(1, 2), *sizes]
    x = centred_conv(case, case.input(case.array([*dims, inputs])), inputs, outputs, [size, size])
    case.output(epilogue(case, x, [*dims, outputs]), 4)


@family(30, tolerance=WINOGRAD_TOLERANCE)
def narrow_windows(case):
    """Dense windows over many channels into a few."""
    sizes = [case.randint(3, 9), case.randint(70, 150) if case.large else case.randint(1, 24)]
    kernel = case.choice([[3, 3], [5, 5], [1, 3], [2, 4]])
    dims = [case.randint(1, 2), *sizes, case.choice([16, 19, 40, 96])]
    x = case.input(case.array(dims))
    if case.chance():
        x = case.op("relu", centred_conv(case, x, dims[3], dims[3], [1, 1]))
    outputs = case.randint(1, 4)
    filter = case.constant(weights(case, [outputs, *kernel, dims[3]], dims[3] * math.prod(kernel)))
    x = case.op(
        "conv", x, filter, case.constant(case.array([outputs])), **window(case, sizes, kernel)
    )
    case.output(case.op("relu", x) if case.chance() else x, 4)
