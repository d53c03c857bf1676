"""A loaded model that is called on tensors, and can be trained."""

from __future__ import annotations

import os
from typing import Any

from oarlock import _eager
from oarlock._error import Error
from oarlock._program import Program, Source, load_program
from oarlock._settings import Options
from oarlock._tensor import Tensor, to_tensor


class Model:
    """Computes what a saved model does, as one node of the backward graph.

    It is the model as it was exported: batch norm keeps to its stored statistics, and nothing is
    dropped out.
    """

    def __init__(self, model: Source | Program, device: str = "cpu") -> None:
        program = load_program(model)
        self._input_names = [info.name for info in program.inputs]
        self._core = _eager.Model(program._core, device)
        self._parameters = self._core.parameters()

    def __call__(self, /, *inputs: Any, **named: Any) -> Tensor | list[Tensor]:
        """Takes tensors or arrays, in order or by name. Gives its only output, or a list."""
        rest = self._input_names[len(inputs) :]
        if named and named.keys() != set(rest):
            raise Error(f"got the inputs {list(named)} by name, but those left are {rest}")
        ordered = [*inputs, *(named[name] for name in rest if named)]
        outputs = self._core.call([x if isinstance(x, Tensor) else to_tensor(x) for x in ordered])
        return outputs[0] if len(outputs) == 1 else outputs

    def parameters(self) -> list[Tensor]:
        """The weights, as leaves that need gradients. Statistics and settings are left out."""
        return list(self._parameters)

    def named_parameters(self) -> list[tuple[str, Tensor]]:
        return [(parameter.name, parameter) for parameter in self._parameters]

    def program(self) -> Program:
        """The program as it was loaded, with the values that the parameters have now."""
        return Program(self._core.program())

    def save(self, path: str | os.PathLike[str], options: Options | None = None) -> None:
        """As `Program.save`."""
        self.program().save(path, options)
