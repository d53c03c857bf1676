"""Draws the readings of seven-segment meters, half of them upside down."""

import numpy as np
import numpy.typing as npt

HEIGHT, WIDTH = 48, 192
DIGITS = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]
# Top, bottom, left and right, as shares of a digit's cell.
SEGMENTS = {
    "a": (0.0, 0.12, 0.1, 0.6),
    "b": (0.05, 0.48, 0.52, 0.7),
    "c": (0.52, 0.95, 0.52, 0.7),
    "d": (0.88, 1.0, 0.1, 0.6),
    "e": (0.52, 0.95, 0.0, 0.18),
    "f": (0.05, 0.48, 0.0, 0.18),
    "g": (0.44, 0.56, 0.1, 0.6),
    ".": (0.88, 1.0, 0.76, 0.92),
}


def draw_reading(random: np.random.Generator) -> npt.NDArray[np.float64]:
    """A [3, height, width] image of about [-1, 1], with its own size, slant, colours and noise."""
    digits = [DIGITS[digit] for digit in random.integers(10, size=6)]
    digits[random.integers(5)] += "."
    height, cell = random.uniform(28, 42), random.uniform(22, 29)
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    down = (rows - random.uniform(2, HEIGHT - height - 2)) / height
    across = (columns - random.uniform(6, WIDTH - 6 * cell - 6)) / cell
    across += random.uniform(-0.15, 0.15) * (down - 0.5)
    lit = np.zeros((HEIGHT, WIDTH), bool)
    for place, digit in enumerate(digits):
        for top, bottom, left, right in map(SEGMENTS.__getitem__, digit):
            lit |= (
                (top <= down)
                & (down < bottom)
                & (left <= across - place)
                & (across - place < right)
            )
    paper, ink = random.uniform(0.2, 0.9, (2, 3, 1, 1)) * random.choice([-1, 1])
    return np.asarray(np.where(lit, -ink, paper) + random.normal(0, 0.1, (3, HEIGHT, WIDTH)))


def draw_batch(
    random: np.random.Generator, size: int
) -> tuple[npt.NDArray[np.float32], npt.NDArray[np.int64]]:
    """Images, and their labels: 0 for upright and 1 for upside down."""
    labels = np.arange(size, dtype=np.int64) % 2
    images = [np.rot90(draw_reading(random), 2 * int(label), (1, 2)) for label in labels]
    return np.array(images, np.float32), labels
