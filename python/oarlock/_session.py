"""Running a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import oarlock
from oarlock import _core
from oarlock._cancel import CancelToken, checked_timeout, checked_token
from oarlock._error import Error
from oarlock._model_files import ModelFiles
from oarlock._plugins import load_entry_points
from oarlock._program import (
    Program,
    Source,
    is_path,
    load_program,
    model_path,
    tensor_infos,
)
from oarlock._settings import Options, Passes, Shapes, session_options

if TYPE_CHECKING:
    import numpy.typing as npt

Inputs = Mapping[str, Any] | Sequence[Any]


def _dict_or_list(inputs: Inputs) -> Inputs:
    if isinstance(inputs, (dict, list, tuple)):
        return inputs
    if isinstance(inputs, Mapping):
        return dict(inputs)
    raise Error(
        f"inputs are a dict or a list of arrays, as in run([x]); got {type(inputs).__name__}"
    )


class Session:
    """A model that is ready to run, on inputs of any size and from any number of threads.

    Args:
        model: A folder, a graph file, a path prefix, an hf:// address, a graph file's bytes, or
            a Program.
        device: A backend's name, with an optional index as in "cuda:1".
        threads: By default, as many as the process's affinity and cgroup quota allow.
        memory_limit: Bytes of working memory for all concurrent runs together.
        strict: Makes it an error if an operation would fall back to another backend.
        options: For backends and passes. An unknown key is an error.
        shapes: Pins inputs to shapes, in which None or -1 stays free. A backend that needs fixed
            shapes compiles for them at once, and otherwise for each new shape of a run.
        passes: Names of passes to add, or after a minus to leave out. "off" leaves out all the
            optional ones. Each runs at its own stage, whatever the order here.
    """

    def __init__(
        self,
        model: Source | Program,
        device: str = "cpu",
        threads: int | None = None,
        memory_limit: int | None = None,
        strict: bool = False,
        options: Options | None = None,
        *,
        shapes: Shapes | None = None,
        passes: Passes | None = None,
    ) -> None:
        settings = session_options(device, threads, memory_limit, strict, options, shapes, passes)
        self._open(model, settings)

    def _open(self, model: Source | Program, settings: _core.SessionOptions) -> None:
        load_entry_points()
        self._settings = settings
        self._source: ModelFiles | Program
        if is_path(model):
            path = model_path(model)
            self._source = ModelFiles(path)
            # Unlike a Program, this frees each weight once it is packed.
            self._core = _core.session_from_file(path, settings)
        else:
            core = load_program(model)._core
            self._source = Program(core.clone() if isinstance(model, Program) else core)
            self._core = _core.session_from_program(self._source._core, settings)

    def __getstate__(self) -> dict[str, Any]:
        """The model itself and the settings as given, to be compiled where they are unpickled."""
        state = {name: value for name, value in vars(self).items() if name != "_core"}
        if isinstance(self._source, ModelFiles):
            state["_source"] = self._source.read_again()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open(state["_source"], state["_settings"])

    def run(
        self, inputs: Inputs, *, timeout: float | None = None, cancel: CancelToken | None = None
    ) -> dict[str, npt.NDArray[Any]]:
        """Takes NumPy or DLPack arrays, by name or in order. Gives outputs in the model's order.

        If an input is on the session's device, the outputs are oarlock.Tensors on it.
        After `timeout` seconds, or once `cancel` is cancelled, the run raises Error("cancelled").
        """
        return self._core.run(
            _dict_or_list(inputs), checked_timeout(timeout), checked_token(cancel)
        )

    def profile(self, inputs: Inputs) -> list[oarlock.ProfileEvent]:
        """Runs once and gives the time of each operation."""
        rows = self._core.profile(_dict_or_list(inputs))
        return [
            oarlock.ProfileEvent(oarlock.Placement(*placement), *rest) for placement, *rest in rows
        ]

    @property
    def inputs(self) -> list[oarlock.TensorInfo]:
        return tensor_infos(self._core.inputs())

    @property
    def outputs(self) -> list[oarlock.TensorInfo]:
        return tensor_infos(self._core.outputs())

    @property
    def placement(self) -> list[oarlock.Placement]:
        return [oarlock.Placement(*row) for row in self._core.placement()]

    @property
    def target(self) -> oarlock.Target:
        return oarlock.Target(*self._core.target())

    @property
    def threads(self) -> int:
        return self._core.threads()

    @property
    def memory_held(self) -> int:
        """Bytes of working memory that are in use or kept for the next run."""
        return self._core.memory_held()

    def release_memory(self) -> None:
        """Gives the working memory that no run is using back to the system."""
        self._core.release_memory()

    def text(self) -> str:
        """The text form of what runs."""
        return self._core.text()
