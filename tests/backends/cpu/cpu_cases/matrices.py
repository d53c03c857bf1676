"""Products of operands that are not constant, attention and recurrent layers."""

import math

import numpy as np

from cpu_cases.case import family


@family(60, tolerance=5e-6)
def matmuls(case):
    sizes = [1 if case.chance(0.2) else case.width() for _ in range(3)]
    if case.large:
        sizes[case.index // 5 % 3] = case.randint(400, 900)
    rows, depth, columns = sizes
    batch = case.sizes(case.randint(0, 1 if case.large else 2), 1, 3)
    flips = {"transpose_a": case.chance(), "transpose_b": case.chance()}
    a, b = (
        case.input(case.array(case.broadcastable(batch) + dims[:: -1 if flip else 1], -1, 2))
        for dims, flip in zip(([rows, depth], [depth, columns]), flips.values())
    )
    case.output(case.op("matmul", a, b, **flips))


@family(60, tolerance=5e-6)
def attentions(case):
    heads = case.sizes(case.randint(0, 2), 1, 3)
    queries, keys = case.sizes(2, 60, 150) if case.large else (case.width(), case.width())
    if case.index % 4 == 0:
        queries = case.randint(1, 4)
    depth, value_depth = case.choices([1, 8, 15, 26, 32, 70], k=2)
    shared = case.broadcastable(heads) if case.chance(0.3) else heads
    q = case.input(case.array([*heads, queries, depth]))
    k = case.input(case.array([*shared, keys, depth]))
    v = case.input(case.array([*shared, keys, value_depth], -1, 2))
    mask = case.array(case.broadcastable([*heads, queries, keys]))
    mask[mask < -1.5] = -np.inf
    if mask.ndim and case.chance():
        mask[..., : keys * 2 // 3] = case.choice([-np.inf, np.finfo(np.float32).min])
    y = case.op(
        "attention", q, k, v, case.input(mask) if case.chance() else None, scale=depth**-0.5
    )
    rank = len(heads) + 2
    if case.chance():
        y = case.op("transpose", y, perm=case.sample(range(rank), rank))
    case.output(y, rank)


@family(32, tolerance=5e-6)
def rnns(case):
    cell, gates = [("lstm", 4), ("gru", 3), ("tanh", 1), ("relu", 1)][case.index % 4]
    steps, batch = case.sizes(2, 10, 16) if case.large else case.sizes(2, 1, 5)
    features, hidden = case.width(), 130 if case.large else case.width()

    def weights(columns):
        return case.operand(
            case.array([gates * hidden, columns], -1, 1) / np.float32(math.sqrt(columns))
        )

    def optional(dims):
        return case.operand(case.array(dims, -1, 1)) if case.chance(0.6) else None

    lengths = case.array([batch], 0, steps + 1, case.choice(["int32", "int64"]))
    y, h, c = case.op(
        "rnn",
        case.input(case.array([steps, batch, features])),
        weights(features),
        weights(hidden),
        *(optional([gates * hidden]) for _ in range(2)),
        *(optional([batch, hidden]) for _ in range(2)),
        case.input(lengths) if case.chance() else None,
        results=3,
        cell=cell,
        reverse=case.chance(),
    )
    case.output(y, 3)
    case.output(h)
    case.output(c)
