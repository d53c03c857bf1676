"""Builds a program and its inputs, with tensors in every layout that kernels are offered."""

import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from support.programs import ProgramText

# Around the widths of vectors and of their multiples.
WIDTHS = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 70, 96, 130)


class Family(NamedTuple):
    build: Callable
    count: int
    # An error may be this share of the element plus this share of the output's larger ones.
    tolerance: float


FAMILIES = {}


def family(count, tolerance=2e-6):
    def register(build):
        FAMILIES[build.__name__] = Family(build, count, tolerance)
        return build

    return register


class Case(random.Random):
    """`index` counts through the family, so that a few cases can be made large on purpose."""

    def __new__(cls, *_):
        return super().__new__(cls)

    def __init__(self, name, index):
        super().__init__(f"{name} {index}")
        self.index = index
        self.numbers = np.random.default_rng(self.getrandbits(64))
        self.program = ProgramText()

    @property
    def large(self):
        """Enough work for several threads, and for more than one block of any kernel."""
        return self.index % 5 == 4

    def chance(self, share=0.5):
        return self.random() < share

    def sizes(self, count, low, high):
        return [self.randint(low, high) for _ in range(count)]

    def width(self):
        return self.choice(WIDTHS)

    def shape(self, least_rank=1):
        """One axis, anywhere but mostly last, is long."""
        dims = self.sizes(self.randint(least_rank, 4), 1, 5)
        if dims:
            dims[-1 if self.chance(0.7) else self.randrange(len(dims))] = self.width()
        if dims and self.large:
            dims[self.randrange(len(dims))] *= 40_000 // int(np.prod(dims)) + 1
        return dims

    def broadcastable(self, dims):
        kept = [1 if self.chance(0.4) else size for size in dims]
        return kept[self.randint(0, len(dims)) if self.chance() else 0 :]

    def array(self, dims, low=-2.0, high=2.0, dtype="float32"):
        values = self.numbers.uniform(low, high, dims)
        if dtype == "bool":
            return np.asarray(values > (low + high) / 2)
        return np.asarray(values if "float" in dtype else np.floor(values)).astype(dtype)

    def spiked(self, array):
        """Now and then with infinities, NaN and zeros in it."""
        if self.chance(0.3) and array.size:
            places = self.numbers.integers(array.size, size=4)
            array.reshape(-1)[places] = self.choices([np.nan, np.inf, -np.inf, 0.0], k=4)
        return array

    def op(self, name, *operands, results=1, **attributes):
        values = self.program.op(f"tensor.{name}", operands, attributes, results)
        return values[0] if results == 1 else values

    def constant(self, array):
        return self.program.constant(np.asarray(array))

    def ints(self, values):
        return self.constant(np.array(values, np.int64))

    def dense_input(self, array):
        dims = list(array.shape)
        if self.chance():
            dims[:-1] = [size if size == 1 else None for size in dims[:-1]]
        return self.program.input(array, dims)

    def input(self, array):
        """The array, perhaps as a view of a larger or reordered input."""
        layout = self.choice(["dense"] * 3 + ["pitched"] * 2 + ["transposed", "stepped"])
        if layout == "dense" or array.ndim == 0:
            return self.dense_input(array)
        if layout == "transposed":
            perm = self.sample(range(array.ndim), array.ndim)
            stored = self.dense_input(array.transpose(np.argsort(perm)))
            return self.op("transpose", stored, perm=perm)
        axis = array.ndim - 1 if layout == "pitched" else self.randrange(array.ndim)
        step = 1 if layout == "pitched" else self.choice([-1, 2])
        reach = array.shape[axis] * abs(step)
        start, end = (2, 2 + reach) if step > 0 else (1 + reach, 1)
        dims = [*array.shape[:axis], reach + 3, *array.shape[axis + 1 :]]
        # A kernel that strays from the view meets NaN.
        whole = np.full(dims, np.nan if array.dtype.kind == "f" else 1, array.dtype)
        whole[(slice(None),) * axis + (slice(start, end, step),)] = array
        return self.slice(self.dense_input(whole), [axis], [start], [end], [step])

    def operand(self, array):
        return self.constant(array) if self.chance() else self.input(array)

    def slice(self, x, axes, starts, ends, steps):
        return self.op("slice", x, *map(self.ints, (starts, ends, steps)), axes=axes)

    def output(self, value, rank=0):
        """Given the rank, the value is perhaps produced inside a concatenation."""
        if rank and self.chance(0.4):
            axis = rank - 1 if self.chance(0.7) else self.randrange(rank)
            edge = self.slice(value, [axis], [0], [1], [1])
            value = self.op("concat", edge, value, edge, axis=axis)
        self.program.output(value)
