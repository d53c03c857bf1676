"""The small programs on which oarlock is compared with Paddle."""

from . import control, detection, elementwise, fused, images, indexing, networks, reductions, shapes
from .case import CASES, NEW, OLD

__all__ = [
    "CASES",
    "NEW",
    "OLD",
    "control",
    "detection",
    "elementwise",
    "fused",
    "images",
    "indexing",
    "networks",
    "reductions",
    "shapes",
]
