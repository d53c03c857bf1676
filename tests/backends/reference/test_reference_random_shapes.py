"""Seeded random shapes and attributes against NumPy, for operators with many ways to go wrong."""

import random

import numpy as np
import pytest
from oracle_check import check

from support.programs import reference_session
from support.samples import DYNAMIC_INPUTS, Sample, samples_of, tensor_operators

OPERATORS = tensor_operators()
CASES = 60


class Dice(random.Random):
    def ints(self, count, low, high):
        return [self.randint(low, high) for _ in range(count)]

    def flag(self):
        return self.random() < 0.5

    def array(self, dims, low=-2, high=2, dtype="f4"):
        values = np.random.default_rng(self.getrandbits(32)).uniform(low, high, dims)
        return np.asarray(values if dtype == "f4" else np.floor(values)).astype(dtype)

    def shape(self, least_rank=0):
        return self.choices([0, 1, 2, 3, 5], [1, 4, 4, 4, 4], k=self.randint(least_rank, 4))

    def broadcastable(self, dims):
        return [1 if self.flag() else size for size in dims][self.randint(0, len(dims)) :]

    def axes(self, rank):
        return self.sample(range(rank), self.randint(0, rank))

    def image(self, sizes, channels=2):
        return self.array([self.randint(1, 2), *sizes, channels])

    def window(self):
        """A kernel, its attributes, and the size of an image that it fits once padded."""
        rank = self.randint(1, 3)
        kernel, dilations = self.ints(rank, 1, 3), self.ints(rank, 1, 2)
        pads = self.ints(2 * rank, 0, 2)
        least = [
            (k - 1) * d + 1 - a - b for k, d, a, b in zip(kernel, dilations, pads, pads[rank:])
        ]
        attributes = {"strides": self.ints(rank, 1, 3), "dilations": dilations, "pads": pads}
        sizes = [max(size, 1) + self.randint(0, 4) for size in least]
        return kernel, {**attributes, "same": self.random() < 0.3}, sizes


def i64(values):
    return np.array(values, np.int64)


def sub(dice):
    dims = dice.shape()
    return [dice.array(dice.broadcastable(dims)) for _ in "ab"], {}


def select(dice):
    dims = dice.shape()
    condition, a, b = (dice.array(dice.broadcastable(dims)) for _ in range(3))
    return [np.asarray(condition > 0), a, b], {}


def transpose(dice):
    x = dice.array(dice.shape())
    return [x], {"perm": dice.sample(range(x.ndim), x.ndim)}


def slice_(dice):
    x = dice.array(dice.shape())
    axes = dice.axes(x.ndim)
    bounds = [*range(-6, 7), 2**63 - 1, -(2**63)]
    starts, ends = (dice.choices(bounds, k=len(axes)) for _ in "ab")
    steps = dice.choices([1, 1, 2, 3, -1, -2, 2**63 - 1, -(2**63)], k=len(axes))
    return [x, i64(starts), i64(ends), i64(steps)], {"axes": axes}


def update_slice(dice):
    (x, *bounds), attributes = slice_(dice)
    return [x, dice.array([]), *bounds], attributes


def pad(dice):
    x = dice.array(dice.ints(dice.randint(1, 3), 1, 4))
    starts = [dice.randint(-size, 7) for size in x.shape]
    ends = [dice.randint(-size - min(start, 0), 7) for size, start in zip(x.shape, starts)]
    mode = dice.choice(["constant", "reflect", "edge", "wrap"])
    return [x, i64(starts + ends), dice.array([])], {"mode": mode}


def gather_elements(dice):
    x = dice.array(dice.ints(dice.randint(1, 4), 1, 4))
    axis = dice.randrange(x.ndim)
    dims = [dice.randint(1, 5 if i == axis else size) for i, size in enumerate(x.shape)]
    return [x, dice.array(dims, -x.shape[axis], x.shape[axis], "i8")], {"axis": axis}


def reduce(dice):
    x = dice.array(dice.shape())
    kind = dice.choice(["sum", "mean", "prod", "min", "max"])
    return [x], {"kind": kind, "axes": sorted(dice.axes(x.ndim)), "keep_dims": dice.flag()}


def matmul(dice):
    batch, (m, n, k) = dice.shape()[:2], dice.ints(3, 0, 35)
    flip_a, flip_b = dice.flag(), dice.flag()
    a = dice.array(dice.broadcastable(batch) + ([k, m] if flip_a else [m, k]))
    b = dice.array(dice.broadcastable(batch) + ([n, k] if flip_b else [k, n]))
    return [a, b], {"transpose_a": flip_a, "transpose_b": flip_b}


def conv(dice, smallest=1):
    kernel, attributes, sizes = dice.window()
    groups, inputs, outputs = dice.randint(1, 3), dice.choice([1, 2, 17]), dice.randint(1, 3)
    x = dice.image([max(size, smallest) for size in sizes], groups * inputs)
    weights = dice.array([groups * outputs, *kernel, inputs], -1, 1)
    bias = dice.array([groups * outputs]) if dice.flag() else None
    return [x, weights, bias], {**attributes, "groups": groups}


def conv_transpose(dice):
    operands, attributes = conv(dice, smallest=4)  # No padding crops all of such an image.
    return operands, {**attributes, "output_padding": dice.ints(operands[0].ndim - 2, 0, 2)}


def pool(dice):
    kernel, attributes, sizes = dice.window()
    attributes |= {"kernel": kernel, "ceil": dice.flag(), "count_padding": dice.flag()}
    return [dice.image(sizes)], {**attributes, "kind": dice.choice(["max", "mean"])}


def adaptive_pool(dice):
    sizes = dice.ints(dice.randint(1, 3), 1, 7)
    size = i64(dice.ints(len(sizes), 1, 5))
    return [dice.image(sizes), size], {"kind": dice.choice(["max", "mean"])}


def resize(dice):
    sizes = dice.ints(dice.randint(1, 3), 1, 6)
    size = i64(dice.ints(len(sizes), 1, 9)) if dice.flag() else None
    scaled = size is None or dice.flag()
    return [dice.image(sizes), size], {
        "kind": dice.choice(["nearest", "linear", "cubic"]),
        "coordinates": dice.choice(["asymmetric", "half_pixel", "align_corners"]),
        "scales": dice.choices([0.5, 0.7, 1.0, 1.5, 2.0, 3.1], k=len(sizes) * scaled),
        "rounding": dice.choice(["floor", "half_up"]),
    }


def grid_sample(dice):
    x = dice.image(dice.ints(dice.randint(1, 3), 1, 5))
    # Sixteenths are exact, so ties are common and fall the same way in any precision.
    grid = dice.array([len(x), *dice.ints(x.ndim - 2, 1, 4), x.ndim - 2], -48, 48, "i4") / 16
    return [x, grid.astype("f4")], {
        "kind": dice.choice(["nearest", "linear"]),
        "padding": dice.choice(["zeros", "border", "reflection"]),
        "align_corners": dice.flag(),
    }


MAKERS = [sub, select, transpose, slice_, update_slice, pad, gather_elements, reduce, matmul]
MAKERS += [conv, conv_transpose, pool, adaptive_pool, resize, grid_sample]


@pytest.mark.parametrize("make", MAKERS)
def test_random_cases_match_numpy(make):
    name = make.__name__.rstrip("_")
    for seed in range(CASES):
        operands, attributes = make(Dice(f"{name} {seed}"))
        check(Sample(OPERATORS[name], f"seed {seed}", operands, attributes), DYNAMIC_INPUTS)


@pytest.mark.parametrize("name", ["conv", "conv_transpose", "matmul", "attention", "rnn"])
def test_threads_do_not_change_the_bits(name):
    program = samples_of(OPERATORS[name])[0].program()
    one, three = (reference_session(program, threads).run(program.inputs) for threads in (1, 3))
    assert [y.tobytes() for y in one.values()] == [y.tobytes() for y in three.values()]
