"""Pooling, resizing and sampling."""

from cpu_cases.case import family


def image_shape(case):
    spatial = case.sizes(2, 20, 40) if case.large else case.sizes(case.choice([1, 2, 2, 3]), 1, 8)
    return [case.randint(1, 2), *spatial, case.width()]


def window(case, sizes, kernel):
    """Attributes under which the kernel fits an image of these sizes."""
    axes = len(sizes)
    dilations = case.sizes(axes, 1, case.choice([1, 1, 3]))
    pads = case.sizes(2 * axes, 0, case.choice([0, 1, 2]))
    for axis in range(axes):
        extent = (kernel[axis] - 1) * dilations[axis] + 1
        pads[axis] = max(pads[axis], extent - sizes[axis] - pads[axes + axis])
    strides = case.sizes(axes, 1, case.choice([1, 2, 3]))
    return {"strides": strides, "dilations": dilations, "pads": pads, "same": case.chance(0.2)}


@family(50)
def pools(case):
    dims = image_shape(case)
    kernel = case.sizes(len(dims) - 2, 1, 4)
    y = case.op(
        "pool",
        case.input(case.spiked(case.array(dims))),
        kind=case.choice(["max", "mean"]),
        kernel=kernel,
        ceil=case.chance(),
        count_padding=case.chance(),
        **window(case, dims[1:-1], kernel),
    )
    case.output(y, len(dims))


@family(12)
def large_max_pools(case):
    dims, kernel = [1, *case.sizes(2, 1, 20), case.width()], case.sizes(2, 7, 13)
    x = case.input(case.spiked(case.array(dims)))
    attributes = window(case, dims[1:3], kernel)
    case.output(case.op("pool", x, kind="max", kernel=kernel, ceil=case.chance(), **attributes), 4)


@family(15)
def adaptive_pools(case):
    dims = image_shape(case)
    x, size = case.input(case.array(dims, -1, 3)), case.ints(case.sizes(len(dims) - 2, 1, 7))
    case.output(case.op("adaptive_pool", x, size, kind=case.choice(["max", "mean"])), len(dims))


@family(45)
def resizes(case):
    dims = image_shape(case)
    axes = len(dims) - 2
    scales = case.choices([0.6, 1.0, 1.7, 2.0], k=axes) if case.chance() else []
    sized = not scales or case.chance(0.2)
    y = case.op(
        "resize",
        case.input(case.array(dims)),
        case.ints([case.randint(1, 2 * size) for size in dims[1:-1]]) if sized else None,
        kind=("nearest", "linear", "cubic")[case.index % 3],
        coordinates=case.choice(["asymmetric", "half_pixel", "align_corners"]),
        scales=scales,
        rounding=case.choice(["floor", "half_up"]),
    )
    case.output(y, len(dims))


@family(30)
def grid_samples(case):
    dims = image_shape(case)
    axes = len(dims) - 2
    reach = case.choice([1, 1.3, 4])
    grid = case.array([dims[0], *case.sizes(axes, 1, 30 if case.large else 5), axes], -reach, reach)
    y = case.op(
        "grid_sample",
        case.input(case.array(dims)),
        # Coordinates that are exact in any precision, and that often fall between two cells.
        case.input((grid * 64).round() / 64),
        kind=case.choice(["nearest", "linear"]),
        padding=("zeros", "border", "reflection")[case.index % 3],
        align_corners=case.chance(),
    )
    case.output(y, len(dims))
