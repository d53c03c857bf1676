"""The kernels that only gradients need."""

import numpy as np

from cpu_cases.case import family
from cpu_cases.convolutions import CHANNELS
from cpu_cases.images import image_shape, window


def output_sizes(sizes, kernel, strides, dilations, pads, same, ceil=False):
    if same:
        return -(-np.array(sizes) // strides)
    extents = (np.array(kernel) - 1) * dilations + 1
    room = np.reshape(pads, (2, -1)).sum(0) + sizes - extents
    return (room + ceil * (np.array(strides) - 1)) // strides + 1


@family(50, tolerance=5e-6)
def conv_filter_gradients(case):
    axes = 2 if case.large else case.choice([1, 2, 2, 3])
    sizes = case.sizes(axes, 16, 30) if case.large else case.sizes(axes, 1, 7)
    kernel = case.sizes(axes, 1, 3 if axes == 3 else 5)
    groups, inputs, outputs = [
        (1, *case.choices(CHANNELS, k=2)),
        (case.randint(2, 3), *case.choices(CHANNELS[:7], k=2)),
        (case.choice(CHANNELS), 1, case.choice([1, 1, 1, 2])),
    ][case.index % 3]
    attributes, batch = window(case, sizes, kernel), case.randint(1, 3)
    x = case.array([batch, *sizes, groups * inputs])
    gradient = case.array([batch, *output_sizes(sizes, kernel, **attributes), groups * outputs])
    operands = case.input(x), case.input(gradient), case.ints(kernel)
    case.output(case.op("conv_filter_gradient", *operands, groups=groups, **attributes), axes + 2)


@family(40)
def pool_gradients(case):
    batch, *sizes, channels = dims = image_shape(case)
    kernel = case.sizes(len(sizes), 1, 4)
    attributes = window(case, sizes, kernel) | {"kernel": kernel, "ceil": case.chance()}
    y = case.op(
        "pool_gradient",
        case.input(case.spiked(case.array(dims).round())),  # Many ties.
        # Of one sign: a result is mostly zeros, and gives no scale to a sum that cancels.
        case.input(case.array([batch, *output_sizes(sizes, **attributes), channels], 0.5, 2)),
        kind=case.choice(["max", "mean"]),
        count_padding=case.chance(),
        **attributes,
    )
    case.output(y, len(dims))
