"""What a predictor's handles hold, kept apart for each thread."""

import threading
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy.typing as npt

Lod = tuple[tuple[int, ...], ...]


class Value(NamedTuple):
    shape: tuple[int, ...] = (0,)
    array: npt.NDArray[Any] | None = None
    lod: Lod = ()


@dataclass
class Request:
    inputs: dict[str, Value] = field(default_factory=dict)
    outputs: dict[str, Value] = field(default_factory=dict)


class Values:
    """Each thread sees what it fed and what came of that.

    Where it has nothing of its own it sees the latest of any thread, as on Paddle. So one thread
    may set a constant input for all, or feed a run that it leaves to another.
    """

    def __init__(self) -> None:
        self._threads = threading.local()
        self._latest = Request()
        self._latest_feeder = self._latest

    def _own(self) -> Request:
        request: Request = vars(self._threads).setdefault("request", Request())
        return request

    def input(self, name: str) -> Value:
        return self._own().inputs.get(name) or self._latest.inputs.get(name, Value())

    def output(self, name: str) -> Value:
        return (self._own().outputs or self._latest.outputs).get(name, Value())

    def set_input(self, name: str, value: Value) -> None:
        own = self._own()
        own.inputs[name] = self._latest.inputs[name] = value
        self._latest_feeder = own

    def receivers(self) -> list[Request]:
        """Those that get the outputs of a run that the calling thread starts now."""
        own = self._own()
        return [own, self._latest] if own.inputs else [own, self._latest, self._latest_feeder]
