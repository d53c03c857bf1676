"""What sessions, programs and plugins tell of themselves.

Making these classes is a third of the package's import, so `oarlock` loads them on first use.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pathlib import Path

    import numpy as np


class TensorInfo(NamedTuple):
    """An input, output or parameter. A dimension that only a run will tell is None."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]


class OperationInfo(NamedTuple):
    """An operation. `location` is its source layer, and `depth` counts the regions around it."""

    name: str
    location: str
    depth: int
    is_registered: bool


class Placement(NamedTuple):
    """Where an operation runs. `kernel` is the variant that the backend chose, if it names one."""

    op: str
    location: str
    backend: str
    kernel: str
    is_fallback: bool


class ProfileEvent(NamedTuple):
    """One executed operation. An operation's time includes that of the deeper ones inside it."""

    placement: Placement
    shapes: str
    start_ns: int
    duration_ns: int
    flops: float
    bytes: float
    depth: int


class Target(NamedTuple):
    """What a backend says of its device. Full float32 arithmetic has 24 `precision_bits`."""

    backend: str
    device_name: str
    precision_bits: int
    needs_fixed_shapes: bool


class PluginInfo(NamedTuple):
    """A plugin and what it registered. `error` says why it was skipped, or is empty."""

    name: str
    version: str
    path: Path
    error: str
    dialects: list[str]
    formats: list[str]
    passes: list[str]
    backends: list[str]
    interfaces: list[str]
    options: list[str]
    kernels: list[str]


class OperatorInfo(NamedTuple):
    """An operator's record."""

    name: str
    signature: str
    doc: str
    samples: str
    has_lowering: bool
