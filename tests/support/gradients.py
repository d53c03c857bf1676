"""Checks a program's gradients against finite differences, in double precision."""

import numpy as np

import oarlock
from support.programs import reference_session

STEP = 1e-6


def as_program(text):
    return text if isinstance(text, oarlock.Program) else oarlock.load_program(str(text).encode())


class Differentiated:
    """The gradients of `program` at `inputs`, for random gradients of its float outputs."""

    def __init__(self, program, inputs, names=()):
        self.source = as_program(program)
        self.program = oarlock.differentiate(self.source, names)
        self.forward = reference_session(self.source)
        self.random = np.random.default_rng(0)
        outputs = self.forward.run(inputs)
        # A result that is not finite depends on nothing.
        self.seeds = {
            name: np.where(np.isfinite(y), self.random.normal(size=y.shape), 0).astype(y.dtype)
            for name, y in outputs.items()
            if y.dtype.kind == "f"
        }
        seed_names = [info.name for info in self.program.inputs[len(inputs) :]]
        self.own_inputs = inputs
        self.inputs = inputs | dict(zip(seed_names, self.seeds.values(), strict=True))
        results = list(reference_session(self.program).run(self.inputs).values())
        wanted = [name for name in inputs if name in (names or inputs)]
        floats = [name for name in wanted if inputs[name].dtype.kind == "f"]
        self.gradients = dict(zip(floats, results[len(outputs) :], strict=True))

    def slope(self, name, direction):
        x = self.own_inputs[name]
        moved = [np.asarray(x + step * direction) for step in (STEP, -STEP)]
        above, below = (self.forward.run(self.own_inputs | {name: x}) for x in moved)
        with np.errstate(invalid="ignore"):
            changes = [
                np.where(g == 0, 0, (above[y] - below[y]) * g) for y, g in self.seeds.items()
            ]
        return sum(change.sum() for change in changes) / (2 * STEP)

    def check(self, label=""):
        """Along random directions, each of which every wrong element would spoil."""
        for name, gradient in self.gradients.items():
            x = self.own_inputs[name]
            assert (gradient.dtype, gradient.shape) == (x.dtype, x.shape), f"{label}: {name}"
            for _ in range(2):
                direction = self.random.normal(size=x.shape)
                terms = gradient * direction
                error = abs(terms.sum() - self.slope(name, direction))
                assert error <= 1e-6 * (np.linalg.norm(terms) + 1), f"{label}: {name}"
        return self
