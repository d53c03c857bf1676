"""A named value of a program, as Paddle's predicates and fetch lists expect one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from oarlock import _core
from oarlock._error import Error
from oarlock._program import Program
from oarlock._records import TensorInfo

if TYPE_CHECKING:
    import numpy as np
    import numpy.typing as npt


class Named(Protocol):
    @property
    def name(self) -> str: ...


Names = str | Named | Iterable[str | Named]


@dataclass(frozen=True)
class Variable:
    """An input, an output or, if `persistable`, a stored value. An unknown dimension is -1."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    program: Program = field(repr=False)
    persistable: bool = False
    is_parameter: bool = False

    def get_value(self) -> npt.NDArray[Any]:
        return self.program.parameter(self.name)

    def set_value(self, value: npt.ArrayLike) -> None:
        self.program.set_parameter(self.name, value)


def variable_of(program: Program, info: TensorInfo, **flags: bool) -> Variable:
    shape = tuple(-1 if size is None else size for size in info.shape)
    return Variable(info.name, info.dtype, shape, program, **flags)


def stored_variables(program: Program) -> list[Variable]:
    state = set(_core.optimizer_state_of(program._core))
    return [
        variable_of(program, info, persistable=True, is_parameter=info.name not in state)
        for info in program.parameters
    ]


def list_vars(program: Program) -> list[Variable]:
    """The program's inputs, stored values and outputs."""
    inputs, outputs = (
        [variable_of(program, i) for i in ports] for ports in (program.inputs, program.outputs)
    )
    return [*inputs, *stored_variables(program), *outputs]


def as_list(variables: Names) -> list[str | Named]:
    is_one = (
        isinstance(variables, str)
        or hasattr(variables, "name")
        or not isinstance(variables, Iterable)
    )
    return [variables] if is_one else list(variables)  # type: ignore[list-item, arg-type]


def names_of(variables: Names) -> list[str]:
    names = [getattr(variable, "name", variable) for variable in as_list(variables)]
    for name in names:
        if not isinstance(name, str):
            raise Error(f"expected a variable or its name, got {type(name).__name__}")
    return names  # type: ignore[return-value]


def program_of(given: Program | None, variables: Names | None, argument: str) -> Program:
    """The given program, or else the one that the variables belong to."""
    owners = (getattr(variable, "program", None) for variable in as_list(variables or []))
    program = given if given is not None else next(filter(None, owners), None)
    if not isinstance(program, Program):
        raise Error(f"`{argument}` must be an oarlock.Program; there is no default program")
    return program
