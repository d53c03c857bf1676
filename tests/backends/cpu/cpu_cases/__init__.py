"""Families of seeded random programs. Together they reach every kernel of the cpu backend."""

from cpu_cases import convolutions, elementwise, gradients, images, matrices, movement, reductions
from cpu_cases.case import FAMILIES, Case

__all__ = [
    "FAMILIES",
    "Case",
    "convolutions",
    "elementwise",
    "gradients",
    "images",
    "matrices",
    "movement",
    "reductions",
]
