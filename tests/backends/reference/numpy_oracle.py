"""The tensor operators in NumPy, written from docs/tensor-dialect.md and not from the kernels."""

import functools
import math

import numpy as np

ORACLES = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "floor_div": np.floor_divide,
    "mod": np.mod,
    "atan2": np.arctan2,
    "equal": np.equal,
    "less": np.less,
    "less_equal": np.less_equal,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "select": np.where,
    "abs": np.abs,
    "neg": np.negative,
    "sign": np.sign,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": np.rint,
    "trunc": np.trunc,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": np.log1p,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "tanh": np.tanh,
    "nonzero": np.argwhere,
}
COMBINE = {
    "add": np.add,
    "sum": np.add,
    "mul": np.multiply,
    "prod": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "none": lambda old, new: new,
}


def oracle(function):
    ORACLES[function.__name__.rstrip("_")] = function
    return function


def is_float(x):
    return x.dtype.kind == "f"


def per_element(function, dtype, *arrays):
    """Maps a function of Python numbers, whose integers never overflow."""
    arrays = np.broadcast_arrays(*arrays)
    values = [function(*row) for row in zip(*(a.ravel().tolist() for a in arrays))]
    if np.dtype(dtype).kind in "iu":
        values = np.array([value % 2**64 for value in values], np.uint64)
    return np.array(values).astype(dtype).reshape(arrays[0].shape)


@oracle
def div(a, b):
    if is_float(a):
        return a / b
    return per_element(lambda p, q: abs(p) // abs(q) * (1 if p * q >= 0 else -1), a.dtype, a, b)


@oracle
def pow_(a, b):
    if is_float(a):
        return a**b
    power = lambda p, q: pow(p, q, 2**64) if q >= 0 else p ** (q % 2) * (abs(p) == 1)
    return per_element(power, a.dtype, a, b)


@oracle
def cast(x, to):
    if not is_float(x) or to.kind not in "iu":
        return x.astype(to)
    limits = np.iinfo(to)
    saturate = lambda v: 0 if math.isnan(v) else int(min(max(v, limits.min), limits.max))
    return per_element(saturate, to, x)


@oracle
def erf(x):
    return per_element(math.erf, x.dtype, x)


@oracle
def relu(x):
    return np.maximum(x, 0)


@oracle
def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@oracle
def silu(x):
    return x * sigmoid(x)


@oracle
def clamp(x, min, max):
    if not is_float(x):
        min, max = (cast(np.array(float(bound)), x.dtype) for bound in (min, max))
    return np.minimum(np.maximum(x, min), max)


@oracle
def hard_sigmoid(x, slope, offset):
    return clamp(slope * x + offset, 0, 1)


@oracle
def hard_swish(x):
    return x * hard_sigmoid(x, 1 / 6, 0.5)


@oracle
def gelu(x, approximate=False):
    if approximate:
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + erf(np.asarray(x / math.sqrt(2))))


@oracle
def prelu(x, slope):
    return np.where(x > 0, x, slope * x)


@oracle
def shape(x):
    return np.array(x.shape, np.int64)


@oracle
def reshape(x, shape, zero_copies=False):
    return x.reshape([x.shape[i] if zero_copies and d == 0 else d for i, d in enumerate(shape)])


@oracle
def squeeze(x, axes):
    return np.squeeze(x, tuple(axes))


@oracle
def unsqueeze(x, axes):
    return np.expand_dims(x, tuple(axes))


@oracle
def transpose(x, perm):
    return x.transpose(perm)


@oracle
def broadcast(x, shape):
    return np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape)))


@oracle
def tile(x, repeats):
    return np.tile(x, repeats)


@oracle
def concat(*xs, axis):
    return np.concatenate(xs, axis)


def slices(x, starts, ends, steps, axes):
    index = [slice(None)] * x.ndim
    for axis, *bounds in zip(axes, starts.tolist(), ends.tolist(), steps.tolist()):
        index[axis] = slice(*bounds)
    return tuple(index)


@oracle
def slice_(x, starts, ends, steps, axes):
    return x[slices(x, starts, ends, steps, axes)]


@oracle
def update_slice(x, update, starts, ends, steps, axes):
    y = x.copy()
    y[slices(x, starts, ends, steps, axes)] = update
    return y


@oracle
def pad(x, pads, value=None, mode="constant"):
    if x.ndim == 0:
        return x
    pairs = pads.reshape(2, -1).T
    fill = {"constant_values": value} if mode == "constant" and value is not None else {}
    y = np.pad(x, np.maximum(pairs, 0), mode, **fill)
    crops = np.maximum(-pairs, 0)
    return y[tuple(slice(start, size - end) for size, (start, end) in zip(y.shape, crops))]


@oracle
def range_(start, end, step):
    if is_float(start):
        return np.arange(start.item(), end.item(), step.item())
    return np.array(range(start.item(), end.item(), step.item()), start.dtype)


@oracle
def gather(x, indices, axis):
    return np.take(x, indices, axis)


def along_axis(indices, axis):
    """For each element of `indices`, its position and the position that it addresses."""
    for at in np.ndindex(indices.shape):
        yield at, (*at[:axis], indices[at], *at[axis + 1 :])


@oracle
def gather_elements(x, indices, axis):
    picked = [x[source] for _, source in along_axis(indices, axis)]
    return np.array(picked, x.dtype).reshape(indices.shape)


@oracle
def gather_nd(x, indices):
    rows = [x[tuple(indices[at])] for at in np.ndindex(indices.shape[:-1])]
    return np.array(rows, x.dtype).reshape(indices.shape[:-1] + x.shape[indices.shape[-1] :])


@oracle
def scatter_elements(x, indices, updates, axis, reduce="none"):
    y = x.copy()
    for at, target in along_axis(indices, axis):
        y[target] = COMBINE[reduce](y[target], updates[at])
    return y


@oracle
def scatter_nd(x, indices, updates, reduce="none"):
    y = x.copy()
    for at in np.ndindex(indices.shape[:-1]):
        target = tuple(indices[at])
        y[target] = COMBINE[reduce](y[target], updates[at])
    return y


def extremes(dtype):
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (-np.inf, np.inf) if dtype.kind == "f" else (False, True)


@oracle
def reduce(x, kind, axes, keep_dims=False):
    over = {"axis": tuple(axes), "keepdims": keep_dims}
    if kind == "mean":
        total = np.asarray(x.sum(**over, dtype=None if is_float(x) else np.int64))
        return div(total, np.array(math.prod(x.shape[axis] for axis in axes))).astype(x.dtype)
    lowest, highest = extremes(x.dtype)
    initial = {"sum": 0, "prod": 1, "min": highest, "max": lowest}[kind]
    return COMBINE[kind].reduce(x, **over, dtype=x.dtype, initial=initial)


@oracle
def arg_reduce(x, kind, axis, keep_dims=False):
    return {"min": np.argmin, "max": np.argmax}[kind](x, axis, keepdims=keep_dims)


@oracle
def scan(x, kind, axis, exclusive=False, reverse=False):
    flip = functools.partial(np.flip, axis=axis) if reverse else np.asarray
    y = COMBINE[kind].accumulate(flip(x), axis, dtype=x.dtype)
    if exclusive:
        y = np.roll(y, 1, axis)
        np.moveaxis(y, axis, 0)[:1] = kind == "prod"
    return flip(y)


@oracle
def top_k(x, k, axis, largest=True):
    # Ranks turn every dtype, and NaN as the largest, into integers that can be negated.
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(-ranks if largest else ranks, axis, kind="stable")
    indices = np.take(order, np.arange(k.item()), axis)
    return np.take_along_axis(x, indices, axis), indices


@oracle
def softmax(x, axis, log=False):
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    logs = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    return logs if log else np.exp(logs)


def normalise(x, axes, epsilon):
    centred = x - reduce(x, "mean", axes, True)
    return centred / np.sqrt(reduce(centred**2, "mean", axes, True) + epsilon)


def affine(x, scale, bias):
    return x * (1 if scale is None else scale) + (0 if bias is None else bias)


@oracle
def layer_norm(x, scale=None, bias=None, *, axis, epsilon):
    return affine(normalise(x, range(axis, x.ndim), epsilon), scale, bias)


@oracle
def group_norm(x, scale=None, bias=None, *, groups, epsilon):
    grouped = x.reshape(len(x), math.prod(x.shape[1:-1]), groups, x.shape[-1] // groups)
    return affine(normalise(grouped, (1, 3), epsilon).reshape(x.shape), scale, bias)


@oracle
def matmul(a, b, transpose_a=False, transpose_b=False):
    return (a.swapaxes(-1, -2) if transpose_a else a) @ (b.swapaxes(-1, -2) if transpose_b else b)


@oracle
def attention(q, k, v, mask=None, *, scale):
    scores = scale * matmul(q, k, transpose_b=True) + (0 if mask is None else mask)
    return softmax(scores, -1) @ v


@oracle
def rnn(x, w_input, w_hidden, *optional, cell, reverse=False):
    b_input, b_hidden, h0, c0, lengths = optional + (None,) * (5 - len(optional))
    steps, batch, hidden = *x.shape[:2], w_hidden.shape[1]
    y = np.zeros((steps, batch, hidden))
    h = np.zeros((batch, hidden)) if h0 is None else h0.copy()
    c = np.zeros((batch, hidden)) if c0 is None or cell != "lstm" else c0.copy()
    for row in range(batch):
        for t in range(steps if lengths is None else lengths[row])[:: -1 if reverse else 1]:
            fed = affine(w_input @ x[t, row], None, b_input)
            kept = affine(w_hidden @ h[row], None, b_hidden)
            if cell == "lstm":
                i, f, g, o = np.split(fed + kept, 4)
                c[row] = sigmoid(f) * c[row] + sigmoid(i) * np.tanh(g)
                h[row] = sigmoid(o) * np.tanh(c[row])
            elif cell == "gru":
                r, z = np.split(sigmoid(fed + kept), 3)[:2]
                n = np.tanh(fed[2 * hidden :] + r * kept[2 * hidden :])
                h[row] = (1 - z) * n + z * h[row]
            else:
                h[row] = ORACLES[cell](fed + kept)
            y[t, row] = h[row]
    return y, h, c
