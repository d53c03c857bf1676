"""How a differential case is written: a Paddle expression and a recipe for each of its inputs."""

import hashlib
from dataclasses import dataclass, field, replace

import numpy as np

OLD, NEW = "2.6.2", "3.3.1"
CASES = {}


@dataclass(frozen=True)
class Input:
    shape: tuple
    dtype: str
    low: float = -2
    high: float = 2
    values: object = None
    stored: bool = False
    lod: tuple = ()

    def make(self, rng):
        if self.values is not None:
            return np.array(self.values, self.dtype).reshape(self.shape)
        if self.dtype == "bool":
            return np.asarray(rng.random(self.shape) < 0.5)
        if "int" in self.dtype:
            return np.asarray(rng.integers(self.low, self.high, self.shape), self.dtype)
        return np.asarray(rng.uniform(self.low, self.high, self.shape), self.dtype)


def f32(*shape, low=-2, high=2):
    return Input(shape, "float32", low, high)


def f64(*shape, low=-2, high=2):
    return Input(shape, "float64", low, high)


def positive(*shape):
    return f32(*shape, low=0.2, high=2)


def i32(*shape, low=-9, high=9):
    return Input(shape, "int32", low, high)


def i64(*shape, low=-9, high=9):
    return Input(shape, "int64", low, high)


def index(limit, *shape):
    return i64(*shape, low=0, high=limit)


def mask(*shape):
    return Input(shape, "bool")


def given(values, dtype="float32"):
    return Input(np.shape(values), dtype, values=np.ravel(values).tolist())


def ints(values):
    return given(values, "int64")


def weight(*shape, low=-1, high=1):
    """An input that is saved with the model."""
    return stored(f32(*shape, low=low, high=high))


def stored(recipe):
    return replace(recipe, stored=True)


def sequences(recipe, *lengths):
    """An input whose rows are sequences of these lengths."""
    return replace(recipe, lod=tuple(np.cumsum([0, *lengths]).tolist()))


@dataclass
class Case:
    source: str
    inputs: dict = field(default_factory=dict)
    versions: tuple = (OLD, NEW)
    open_dims: bool = True

    @property
    def key(self):
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]

    @property
    def title(self):
        shapes = (f"{r.dtype}{list(r.shape)}" for r in self.inputs.values())
        return " ".join([self.source, *shapes])

    def arrays(self):
        rng = np.random.default_rng(int(self.key, 16))
        return {name: recipe.make(rng) for name, recipe in self.inputs.items()}


@dataclass
class GpuCase(Case):
    """Paddle exports it anywhere, but runs it only on a GPU."""

    meaning: str = ""


def gpu_case(source, meaning, *, only=None, **inputs):
    """Adds a case whose results are those of `meaning`, which spells it out for a CPU."""
    new = GpuCase(source, inputs, (only,) if only else (OLD, NEW), meaning=meaning)
    CASES[new.key] = new


def case(source, *, only=None, open_dims=True, **inputs):
    """Adds a case. `source` sees the inputs by name and the names of `vocabulary.py`.

    `only` names the one version of Paddle that can run it. Each case is exported with its inputs'
    shapes and, unless `open_dims` is false, again with their dimensions unknown.
    """
    new = Case(source, inputs, (only,) if only else (OLD, NEW), open_dims)
    CASES[new.key] = new
