"""Expressions that Paddle and oarlock both evaluate, and the tensors that they name."""

import zlib

import numpy as np

# Each case runs at both sizes. The first gets a function of its own, and the second a shared one.
SIZES = (3, 5)


def array_named(name, n):
    """None if `name` is not that of an input."""
    rng = np.random.default_rng(zlib.crc32(name.encode()) + n)
    normal = lambda *shape: rng.standard_normal(shape).astype("f4")
    within = lambda low, high, *shape: rng.uniform(low, high, shape).astype("f4")
    makers = {
        "x y z": lambda: normal(n, 4),
        "positive": lambda: within(0.5, 2, n, 4),
        "unit share": lambda: within(0.1, 0.9, n, 4),
        "v u": lambda: normal(4),
        "spread": lambda: within(0.5, 2, 4),
        "column": lambda: normal(n, 1),
        "scalar": lambda: normal(),
        "w": lambda: normal(4, 6),
        "bias": lambda: normal(6),
        "cube": lambda: normal(n, 4, 6),
        "stacked": lambda: normal(n, 6, 2),
        "invertible": lambda: normal(n, 4, 4) + 4 * np.eye(4, dtype="f4"),
        "image": lambda: normal(n, 4, 7, 6),
        "taps": lambda: normal(6, 4, 3, 3) / 4,
        "grouped_taps": lambda: normal(6, 2, 3, 3) / 4,
        "spreading_taps": lambda: normal(4, 6, 3, 3) / 4,
        "line_taps": lambda: normal(6, 4, 3) / 4,
        "grid": lambda: within(-1, 1, n, 3, 2, 2),
        "wide": lambda: normal(n, 4).astype("f8"),
        "i j": lambda: rng.integers(1, 9, (n, 4)) * rng.choice([-1, 1], (n, 4)),
        "narrow": lambda: rng.integers(1, 9, (n, 4)).astype("i4"),
        "mask other_mask": lambda: np.arange(4 * n).reshape(n, 4) % rng.integers(2, 4) == 0,
        "row_mask": lambda: np.arange(n) != 1,
        "labels": lambda: np.append(rng.integers(0, 4, n - 1), 1),
        "rows": lambda: np.array([2, 0]),
        "pairs": lambda: np.array([[2, 1], [0, 3], [2, 1]]),
        "along": lambda: np.argsort(normal(n, 4))[:, :2].copy(),
    }
    return next((make() for names, make in makers.items() if name in names.split()), None)


def _each(names, arguments):
    return [f"{name}({arguments})" for name in names.split()]


def _lines(text):
    return [case.strip() for line in text.splitlines() for case in line.split("|;") if case.strip()]


ELEMENTS = [
    *_each("abs asinh atan ceil cos cosh erf exp expm1 floor neg round sign sin sinh", "x"),
    *_each("square tanh trunc isfinite isinf isnan clone relu relu6 leaky_relu elu celu", "x"),
    *_each("selu gelu sigmoid log_sigmoid silu mish softplus softsign hardswish", "x"),
    *_each("hardsigmoid hardtanh softmax log_softmax zeros_like ones_like", "x"),
    *_each("acos asin atanh tan", "unit"),
    *_each("log log10 log1p log2 sqrt rsqrt reciprocal", "positive"),
    *_each("exp sqrt sin tanh sigmoid reciprocal abs floor sign square neg bitwise_not", "narrow"),
    *_each("add subtract multiply divide maximum minimum fmax fmin atan2", "x, v"),
    *_each("equal not_equal less_than less_equal greater_than greater_equal", "i, j"),
    *_each("floor_divide remainder bitwise_and bitwise_or bitwise_xor divide", "i, j"),
    *_each("logical_and logical_or logical_xor", "mask, other_mask"),
    *_each("isclose allclose equal_all", "x, y"),
    *_lines("""
    acosh(positive + 1) |; round(x, 1) |; cast(x, 'float64') |; cast(x * 3, 'int32')
    scale(x) |; scale(x, 2.5, 1) |; scale(x, 2, 1, False) |; scale(i, 2) |; logical_not(mask)
    clip(x) |; clip(x, -0.5) |; clip(x, max=0.5) |; clip(i, -2, 3) |; clip(narrow, 0.5, 3)
    pow(positive, y) |; pow(x, 2) |; pow(positive, 1.7) |; remainder(x, positive)
    lerp(x, y, 0.3) |; lerp(x, y, unit.detach()) |; add_n([x, y, z])
    allclose(x, x + 1e-3, atol=0.01)
    where(mask, x, y) |; where(mask, x, v) |; where(mask, 1, 0) |; where(mask, 1.5, 0.0)
    leaky_relu(x, 0.2) |; elu(x, 0.5) |; gelu(x, True) |; softplus(x, 2, 1) |; hardtanh(x, 0, 0.5)
    prelu(image, v) |; prelu(x, v[:1]) |; softmax(x, 0) |; log_softmax(x, 0, 'float64')
    x + y |; x + 1 |; 1 + x |; x - 2.5 |; 1 - x |; x * 2 |; -x |; x / 3 |; 2 / positive |; x * x
    x ** 2 |; positive ** 0.5 |; positive ** -1 |; 2 ** x |; x % 2 |; x // 0.5
    x @ w |; x + column
    x > 0 |; 0.5 >= x |; i == 3 |; x != y |; mask & other_mask |; ~mask |; i ^ j |; x * scalar
    x + wide |; i * 2 |; i + 1.5 |; i / 2 |; i // 2 |; i % 3 |; i ** 2 |; narrow ** 0.5 |; mask + 1
    x.T |; cube.T |; x.astype('float64') |; x.exp().sum(1).mean() |; x.reshape([-1]).max()
    """),
]

REDUCTIONS = [
    case
    for arguments in ("cube", "cube, 1", "cube, [0, -1], keepdim=True")
    for case in _each("sum mean prod max min amax amin logsumexp var std", arguments)
] + _lines("""
    sum(narrow) |; sum(mask, 0) |; sum(x, 1, 'float64') |; prod(narrow, 1) |; mean(wide)
    all(mask) |; any(mask, 1, True) |; var(x, 1, False) |; std(x, 0, False)
    argmax(x) |; argmax(x, 1) |; argmin(x, 0, True, 'int32') |; argmin(cube, keepdim=True)
    cumsum(x) |; cumsum(x, 1) |; cumsum(narrow, 0) |; cumprod(positive, 1) |; cumprod(unit)
    sort(x) |; sort(x, 0, True) |; argsort(x) |; topk(x, 2) |; topk(x, 2, 0, False)
    """)

MATRICES = _lines("""
    matmul(x, w) |; matmul(x, y, transpose_y=True) |; matmul(x, y, True) |; matmul(cube, bias)
    bmm(cube, stacked) |; dot(v, u) |; dot(x, y) |; mv(x, v) |; addmm(bias, x, w, 0.5, 2)
    outer(v, column) |; kron(x, w) |; einsum('bij,bjk->bik', cube, stacked) |; inverse(invertible)
    einsum('ij,j', x, v) |; diagonal(cube, 1, 1, 2) |; trace(x) |; diag(v, 1) |; diag(x)
    tril(x) |; triu(cube, 1) |; t(x) |; linear(x, w) |; linear(x, w, bias)
    """)

SHAPES = _lines("""
    zeros([n, 2]) |; ones([n], 'int32') |; full([n], 2) |; full([], True) |; full_like(i, n)
    arange(n) |; arange(1, n, 0.5) |; arange(n, dtype='float64') |; linspace(0, 1, n) |; eye(n)
    eye(n, 2, 'int64') |; meshgrid(v, bias) |; shape(cube) |; numel(cube) |; zeros_like(x, 'bool')
    reshape(cube, [0, -1]) |; reshape(x, [2, 2 * n]) |; reshape(x, shape(y)) |; flatten(cube)
    flatten(image, 1, 2) |; squeeze(column) |; squeeze(x) |; squeeze(column, [-1, 1])
    unsqueeze(x, 1) |; unsqueeze(x, [0, -1]) |; transpose(cube, [2, 0, 1]) |; concat([x, y, x])
    concat([x, column], -1) |; stack([x, y], 1) |; split(cube, 2, 1) |; split(cube, [1, -1, 2], 2)
    chunk(cube, 3, -1) |; unbind(cube, 1) |; tile(x, [2, 1, 2]) |; repeat_interleave(x, 2)
    repeat_interleave(x, 2, 1) |; repeat_interleave(x, labels + 1, 0) |; expand(column, [2, -1, 3])
    broadcast_to(v, [n, 4]) |; expand_as(v, x) |; flip(cube, [0, 2]) |; roll(x, 1) |; roll(x, n, 1)
    slice(cube, [0, 2], [1, -4], [n, 99]) |; strided_slice(cube, [2], [5], [0], [-2])
    gather(x, rows) |; gather(x, rows, 1) |; index_select(cube, rows, 2) |; gather_nd(cube, pairs)
    scatter(x, rows, y[:2]) |; scatter(x, rows, y[:2], False) |; scatter_nd_add(x, pairs, v[:3])
    take_along_axis(x, along, 1) |; take_along_axis(x, along[:1], 1) |; index_add(x, rows, 0, y[:2])
    put_along_axis(x, along, 2.0, 1) |; put_along_axis(x, along, y[:, :2], 1, 'add')
    index_put(x, (rows, rows), v[:2]) |; masked_select(x, mask) |; masked_fill(x, mask, 2.5)
    nonzero(mask) |; embedding(labels, w) |; embedding(labels, w, 1) |; one_hot(labels, 4)
    x[1] |; x[-1] |; x[n - 2, 2] |; x[:, 1] |; x[1:] |; x[:2, 1:-1] |; x[::2] |; x[::-1, 3:0:-2]
    x[None] |; cube[..., 1] |; cube[1, None, ..., ::2] |; x[rows] |; x[[2, 0, 2]] |; x[:, rows]
    cube[rows, rows] |; cube[rows, :, rows] |; cube[:, rows, rows] |; cube[1, :, rows] |; x[mask]
    x[row_mask] |; cube[mask] |; x[1:1] |; x[:, 1][1:] * 2
    """)

NETWORKS = _lines("""
    conv2d(image, taps) |; conv2d(image, taps, bias, 2, 1) |; conv2d(image, taps, padding='same')
    conv2d(image, grouped_taps, None, [2, 1], [1, 0, 2, 1], 1, 2) |; conv2d(image, taps, dilation=2)
    conv2d(image.transpose([0, 2, 3, 1]), taps, bias, data_format='NHWC')
    conv1d(cube, line_taps) |; conv1d(cube, line_taps, bias, 2, 1)
    conv2d_transpose(image, spreading_taps)
    conv2d_transpose(image, spreading_taps, bias, 2, 1, 1)
    conv2d_transpose(image, spreading_taps, stride=2, output_size=[16, 14])
    max_pool2d(image, 2) |; max_pool2d(image, 3, 2, 1) |; max_pool2d(image, 2, ceil_mode=True)
    avg_pool2d(image, 2) |; avg_pool2d(image, 3, 2, 1, exclusive=False)
    avg_pool2d(image, 2, divisor_override=3) |; adaptive_avg_pool2d(image, 1)
    adaptive_avg_pool2d(image, [3, 2]) |; batch_norm(image, v.detach(), spread.detach(), u, v)
    layer_norm(x, 4) |; layer_norm(x, [4], v, u) |; layer_norm(cube, [4, 6], epsilon=1e-3)
    group_norm(image, 2, 1e-5, v, u) |; normalize(x) |; normalize(cube, 1, -1)
    dropout(x, training=False) |; dropout(x, 0.25, training=False, mode='downscale_in_infer')
    pad(x, [1, 0, 0, 2]) |; pad(x, [1, 2], value=3) |; pad(image, [1, 2, 0, 1])
    pad(x, [1, 0, 0, 2], pad_from_left_axis=False) |; pad(cube, [2, 1], 'reflect')
    pad(image, [1, 2, 0, 1], 'replicate', data_format='NHWC') |; pixel_shuffle(image, 2)
    interpolate(image, scale_factor=2) |; interpolate(image, [5, 9], mode='bilinear')
    interpolate(image, [5, 9], mode='bicubic', align_corners=True) |; grid_sample(image, grid)
    interpolate(cube, [9], mode='linear', data_format='NCW')
    cross_entropy(x, labels) |; cross_entropy(x, labels, reduction='none')
    cross_entropy(x, labels[:, None], reduction='sum') |; cross_entropy(x, labels, ignore_index=1)
    cross_entropy(x, labels, spread.detach()) |; cross_entropy(x, labels, label_smoothing=0.1)
    cross_entropy(x, softmax(y).detach(), soft_label=True) |; nll_loss(x, labels)
    cross_entropy(x, softmax(y).detach(), spread.detach(), soft_label=True)
    nll_loss(x, labels, spread.detach(), 1, 'sum') |; mse_loss(x, y) |; mse_loss(x, y, 'none')
    l1_loss(x, y) |; l1_loss(x, y, 'sum') |; smooth_l1_loss(x, y) |; smooth_l1_loss(x, y, delta=0.5)
    binary_cross_entropy(unit, share.detach()) |; binary_cross_entropy_with_logits(x, unit.detach())
    binary_cross_entropy_with_logits(x, unit.detach(), spread.detach(), 'sum', spread.detach())
    """)

CASES = ELEMENTS + REDUCTIONS + MATRICES + SHAPES + NETWORKS


def inputs_of(case, n):
    names = dict.fromkeys(compile(case, "<case>", "eval").co_names)
    return {name: array for name in names if (array := array_named(name, n)) is not None}


def evaluate(api, case, n, tensors):
    """The results, as a list. `api` has the functions."""
    names = compile(case, "<case>", "eval").co_names
    functions = {name: getattr(api, name) for name in names if hasattr(api, name)}
    given = eval(case, {**functions, **tensors, "n": n})
    return list(given) if isinstance(given, (list, tuple)) else [given]


def observe(api, case, n):
    """The results, the name of the first one's node, and the gradients of the inputs."""
    tensors = {
        name: api.to_tensor(array, stop_gradient=array.dtype.kind != "f")
        for name, array in inputs_of(case, n).items()
    }
    results = evaluate(api, case, n, tensors)
    seen = {"results": [result.numpy() for result in results], "node": None, "gradients": {}}
    if not results[0].stop_gradient:
        seen["node"] = results[0].grad_fn.name()
    rng = np.random.default_rng(n)
    terms = [
        (result * api.to_tensor(rng.standard_normal(array.shape).astype(array.dtype))).sum()
        for result, array in zip(results, seen["results"])
        if array.dtype.kind == "f" and array.size and not result.stop_gradient
    ]
    if terms:
        sum(terms[1:], terms[0]).backward()
        seen["gradients"] = {k: t.grad.numpy() for k, t in tensors.items() if t.grad is not None}
    return seen
