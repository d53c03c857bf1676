"""The image operators in NumPy. Each works on whole axes, where the kernels work on pixels."""

import functools
import itertools
import math

import numpy as np
from numpy_oracle import affine, oracle


def extents(kernel, dilations):
    return (np.array(kernel) - 1) * dilations + 1


def split_padding(total):
    total = np.maximum(total, 0)
    return total // 2, total - total // 2


def paddings(sizes, kernel, strides, dilations, pads, same):
    if not same:
        return np.reshape(pads, (2, -1))
    outputs = -(-sizes // strides)
    return split_padding((outputs - 1) * strides + extents(kernel, dilations) - sizes)


def pad_image(x, starts, ends, value=0):
    return np.pad(x, [(0, 0), *zip(starts, ends), (0, 0)], constant_values=value)


def taps(kernel, counts, strides, dilations):
    """Each tap, and the index of the cells that it meets as the window takes `counts` steps."""
    for tap in np.ndindex(*kernel):
        axes = zip(tap, counts, strides, dilations)
        yield tap, (slice(None), *(slice(k * d, k * d + n * s, s) for k, n, s, d in axes))


def mix_channels(x, filter, tap, groups):
    weights = np.split(filter[(slice(None), *tap)], groups)
    return np.concatenate([part @ w.T for part, w in zip(np.split(x, groups, -1), weights)], -1)


@oracle
def conv(x, filter, bias=None, *, strides, dilations, pads, same=False, groups=1):
    kernel = filter.shape[1:-1]
    x = pad_image(x, *paddings(np.array(x.shape[1:-1]), kernel, strides, dilations, pads, same))
    counts = (x.shape[1:-1] - extents(kernel, dilations)) // strides + 1
    windows = taps(kernel, counts, strides, dilations)
    return affine(sum(mix_channels(x[at], filter, tap, groups) for tap, at in windows), None, bias)


@oracle
def conv_filter_gradient(x, gradient, kernel, *, strides, dilations, pads, same=False, groups=1):
    x = pad_image(x, *paddings(np.array(x.shape[1:-1]), kernel, strides, dilations, pads, same))
    pixels = [list(range(x.ndim - 1))] * 2
    filter = np.zeros((gradient.shape[-1], *kernel, x.shape[-1] // groups))
    for tap, at in taps(kernel, gradient.shape[1:-1], strides, dilations):
        pairs = zip(np.split(gradient, groups, -1), np.split(x[at], groups, -1))
        filter[(slice(None), *tap)] = np.concatenate([np.tensordot(*p, pixels) for p in pairs])
    return filter


@oracle
def conv_transpose(
    x, filter, bias=None, *, strides, dilations, pads, output_padding, same=False, groups=1
):
    kernel, sizes = filter.shape[1:-1], np.array(x.shape[1:-1])
    reach = (sizes - 1) * strides + extents(kernel, dilations)
    starts, ends = split_padding(reach - sizes * strides) if same else np.reshape(pads, (2, -1))
    outputs = sizes * strides if same else reach - starts - ends + output_padding
    y = np.zeros((len(x), *np.maximum(reach, starts + outputs), len(filter)))
    for tap, at in taps(kernel, sizes, strides, dilations):
        y[at] += mix_channels(x, filter, tap, groups)
    return affine(y[(slice(None), *map(slice, starts, starts + outputs))], None, bias)


@oracle
def pool(x, kind, kernel, strides, dilations, pads, same=False, ceil=False, count_padding=False):
    sizes, strides = np.array(x.shape[1:-1]), np.array(strides)
    starts, ends = paddings(sizes, kernel, strides, dilations, pads, same)
    room = sizes + starts + ends - extents(kernel, dilations) + ceil * (strides - 1)
    counts = -(-sizes // strides) if same else np.trunc(room / strides).astype(int) + 1
    beyond = extents(kernel, dilations) + strides

    def cells(image, padding, outside):
        image = pad_image(pad_image(image, starts, ends, padding), 0 * beyond, beyond, outside)
        return np.stack([image[at] for _, at in taps(kernel, counts, strides, dilations)])

    if kind == "max":
        real = cells(np.ones_like(x), 0, 0).any(0)
        return np.where(real, cells(x, -np.inf, -np.inf).max(0), np.finfo(x.dtype).min)
    return cells(x, 0, 0).sum(0) / cells(np.ones_like(x), count_padding, 0).sum(0)


@oracle
def pool_gradient(x, gradient, kind, kernel, strides, dilations, pads, same=False, **edges):
    window = (kernel, strides, dilations, pads, same)
    sizes = np.array(x.shape[1:-1])
    if kind == "mean":  # It is linear, so pooling each cell alone gives that cell's weights.
        units = np.eye(sizes.prod()).reshape(-1, *sizes, 1)
        weights = np.nan_to_num(pool(units, kind, *window, **edges))[..., 0]
        axes = list(range(1, x.ndim - 1))
        return np.moveaxis(np.tensordot(gradient, weights, (axes, axes)), 1, -1).reshape(x.shape)
    starts, _ = paddings(sizes, *window)
    spread = np.zeros(x.shape)
    for image, *output, channel in np.ndindex(gradient.shape):
        cells = (
            np.array(list(np.ndindex(*kernel))) * dilations + np.multiply(output, strides) - starts
        )
        inside = [(image, *cell, channel) for cell in cells if ((0 <= cell) & (cell < sizes)).all()]
        if inside:
            spread[inside[np.argmax([x[at] for at in inside])]] += gradient[
                (image, *output, channel)
            ]
    return spread


@oracle
def adaptive_pool(x, size, kind):
    for axis, count in enumerate(size, 1):
        edges = np.arange(count + 1) * x.shape[axis] / count
        bins = [range(math.floor(a), math.ceil(b)) for a, b in itertools.pairwise(edges)]
        x = np.stack([getattr(np.take(x, cells, axis), kind)(axis) for cells in bins], axis)
    return x


def source_coordinates(inputs, outputs, scale, coordinates):
    f32 = np.float32
    i = np.arange(outputs, dtype=f32)
    if outputs <= 1:
        ratio = f32(0)
    elif coordinates == "align_corners":
        ratio = f32(inputs - 1) / f32(outputs - 1)
    else:
        ratio = f32(1) / f32(scale) if scale else f32(inputs) / f32(outputs)
    return ratio * (i + f32(0.5)) - f32(0.5) if coordinates == "half_pixel" else ratio * i


def cubic_weight(distance, a=-0.75):
    near, far = [a + 2, -a - 3, 0, 1], [a, -5 * a, 8 * a, -4 * a]
    return np.where(distance <= 1, np.polyval(near, distance), np.polyval(far, distance))


def weighted_cells(source, kind):
    cells = [np.floor(source) + step for step in ((0, 1) if kind == "linear" else (-1, 0, 1, 2))]
    weight = (lambda distance: 1 - distance) if kind == "linear" else cubic_weight
    return [(cell, weight(np.abs(source.astype(float) - cell))) for cell in cells]


@oracle
def resize(x, size=None, *, kind, coordinates, scales=(), rounding="floor"):
    for axis in range(1, x.ndim - 1):
        inputs, scale = x.shape[axis], scales[axis - 1] if scales else None
        outputs = int(np.float32(inputs) * np.float32(scale)) if size is None else size[axis - 1]
        source = source_coordinates(inputs, outputs, scale, coordinates)
        take = lambda cell, x=x, axis=axis: np.take(x, cell.astype(int), axis, mode="clip")
        if kind == "nearest":
            x = take(np.floor(source + np.float32(0.5 * (rounding == "half_up"))))
        else:
            spread = (-1,) + (1,) * (x.ndim - 1 - axis)
            x = sum(take(c) * w.reshape(spread) for c, w in weighted_cells(source, kind))
    return x


def grid_coordinates(grid, size, padding, align_corners):
    low, high = (0, size - 1) if align_corners else (-0.5, size - 0.5)
    source = low + (grid + 1) / 2 * (high - low)
    if padding == "reflection" and high > low:
        source = high - np.abs((source - low) % (2 * (high - low)) - (high - low))
    return source if padding == "zeros" else np.clip(source, 0, size - 1)


@oracle
def grid_sample(x, grid, kind, padding, align_corners):
    sizes = x.shape[1:-1]
    choices = []
    for size, along in zip(sizes, np.moveaxis(grid, -1, 0)[::-1]):
        source = grid_coordinates(along, size, padding, align_corners)
        cells = [(np.rint(source), 1)] if kind == "nearest" else weighted_cells(source, kind)
        choices.append(
            [(np.clip(c, 0, size - 1).astype(int), w * (0 <= c) * (c < size)) for c, w in cells]
        )
    batch = np.arange(len(x)).reshape((-1,) + (1,) * len(sizes))
    y = 0
    for corner in itertools.product(*choices):
        cells, weights = zip(*corner)
        y = y + x[(batch, *cells)] * functools.reduce(np.multiply, weights)[..., None]
    return y
