"""Keeps track of values while a program is written out as a PyTorch function."""

import enum
from dataclasses import dataclass
from typing import Any

import torch

from oarlock.ir import Value


class Unsupported(Exception):
    """The program uses something that the baseline cannot say in PyTorch."""


class Form(enum.Enum):
    PLAIN = enum.auto()  # As in the tensor dialect.
    IMAGE = enum.auto()  # With the last of four axes moved to PyTorch's place for channels.
    HOST = enum.auto()  # Shape arithmetic, which must not wait for the device.


@dataclass(frozen=True)
class Code:
    text: str
    form: Form = Form.PLAIN


# Where each axis of the dialect lies in an image.
IMAGE_AXES = (0, 2, 3, 1)


def rank(value: Value) -> int:
    return len(value.shape or ())


class Writer:
    def __init__(self, device: str, memory_format: torch.memory_format) -> None:
        self.device = device
        self.memory_format = memory_format
        self.lines: list[str] = []
        self.scope: dict[str, Any] = {"torch": torch, "F": torch.nn.functional, "inf": torch.inf}
        self._names: dict[tuple[Value, Form], str] = {}
        self._forms: dict[Value, Form] = {}

    def define(self, value: Value, code: Code) -> None:
        self._forms.setdefault(value, code.form)
        name = self._names[value, code.form] = f"v{len(self.lines)}"
        self.lines.append(f"{name} = {code.text}")

    def form_of(self, *values: Value | None) -> Form:
        """That in which an operation on these needs the fewest conversions."""
        forms = {self._forms[value] for value in values if value in self._forms}
        if forms == {Form.HOST}:
            return Form.HOST
        return Form.IMAGE if Form.IMAGE in forms else Form.PLAIN

    def name(self, value: Value | None, form: Form = Form.PLAIN) -> str:
        if value is None:
            return "None"
        if (value, form) not in self._names:
            if value.constant is not None:
                self._names[value, form] = self.keep(self._constant(value, form))
            else:
                self.define(value, Code(self._converted(value, form), form))
        return self._names[value, form]

    def ints(self, value: Value) -> str:
        if value.constant is not None:
            return str(value.constant.ravel().tolist())
        return f"{self.name(value, Form.HOST)}.reshape(-1).tolist()"

    def keep(self, thing: object) -> str:
        name = f"k{len(self.scope)}"
        self.scope[name] = thing
        return name

    def filter(self, value: Value, order: tuple[int, ...]) -> str:
        if value.constant is None or rank(value) != len(order):
            raise Unsupported(f"weights that are not a constant of rank {len(order)}")
        weights = torch.tensor(value.constant, device=self.device).permute(order)
        layout = self.memory_format if len(order) == 4 else torch.contiguous_format
        return self.keep(weights.clone(memory_format=layout))

    def _constant(self, value: Value, form: Form) -> torch.Tensor:
        tensor = torch.tensor(value.constant, device="cpu" if form is Form.HOST else self.device)
        if form is not Form.IMAGE or tensor.ndim == 0:
            return tensor
        return tensor[(None,) * (4 - tensor.ndim)].permute(0, 3, 1, 2).contiguous()

    def _converted(self, value: Value, form: Form) -> str:
        if form is Form.IMAGE:
            return f"{self.name(value)}{'[None]' * (4 - rank(value))}.permute(0, 3, 1, 2)"
        if form is Form.HOST:
            return f"{self.name(value)}.cpu()"
        own = self._forms[value]
        suffix = f"permute{IMAGE_AXES}" if own is Form.IMAGE else f"to({self.device!r})"
        return f"{self.name(value, own)}.{suffix}"
