"""A predictor for Ray Data. Needs `pip install oarlock[ray]`.

dataset.map_batches(
    oarlock.ray.Predictor,
    fn_constructor_args=[oarlock.load_program("model")],
    compute=ray.data.ActorPoolStrategy(size=8),
    num_cpus=2,
)
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from oarlock._error import Error
from oarlock._program import Program, Source
from oarlock._session import Session

try:
    import ray
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("oarlock.ray needs Ray: pip install oarlock[ray]") from error

__all__ = ["Predictor"]

_ERROR_COLUMN = "error"


def _assigned_threads() -> int | None:
    """Ray does not confine an actor to its CPUs, so the default would take the whole machine."""
    if not ray.is_initialized() or ray.get_runtime_context().get_actor_id() is None:
        return None
    return max(1, math.floor(ray.get_runtime_context().get_assigned_resources().get("CPU", 1)))


class Predictor:
    """Runs a model on each row alone, so rows may differ in size and a bad one spoils no other.

    A row's result replaces the columns that it was made from. The column "error" is empty, or says
    why the row failed. Subclasses override `predict`, `blank` and `consumed_columns`.

    Args:
        model: As for Session. A Program travels to the workers; a path must exist on each.
        timeout: Seconds for one run.
        settings: For the actor's Session. `threads` defaults to the actor's CPUs.
    """

    def __init__(
        self, model: Source | Program, *, timeout: float | None = None, **settings: Any
    ) -> None:
        if settings.get("threads") is None:
            settings["threads"] = _assigned_threads()
        self.session = Session(model, **settings)
        self.timeout = timeout
        self._input_names = [port.name for port in self.session.inputs]

    def consumed_columns(self) -> Collection[str]:
        """The columns that `predict` needs, and that are left out of the result."""
        return self._input_names

    def predict(self, row: Mapping[str, Any]) -> Mapping[str, Any]:
        """One row's new columns: the model's outputs for a batch of one, without that axis."""
        inputs = [np.asarray(row[name])[np.newaxis] for name in self._input_names]
        outputs = self.session.run(inputs, timeout=self.timeout)
        for name, array in outputs.items():
            if array.shape[:1] != (1,):
                raise Error(
                    f"output {name!r} has shape {list(array.shape)}, which is no batch of one; "
                    "override predict for this model"
                )
        return {name: array[0] for name, array in outputs.items()}

    def blank(self) -> Mapping[str, Any]:
        """A failed row's new columns. They have the usual types, so all blocks share a schema."""
        return {
            port.name: np.zeros([size or 0 for size in port.shape[1:]], port.dtype)[()]
            for port in self.session.outputs
        }

    def __call__(self, batch: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
        consumed = self.consumed_columns()
        if missing := [name for name in consumed if name not in batch]:
            raise Error(f"the dataset lacks the columns {missing}; it has {list(batch)}")
        rows = [self._result_of(dict(zip(batch, values))) for values in zip(*batch.values())]
        kept = {name: column for name, column in batch.items() if name not in consumed}
        made = {name: [row[name] for row in rows] for name in [*self.blank(), _ERROR_COLUMN]}
        return kept | made

    def _result_of(self, row: Mapping[str, Any]) -> Mapping[str, Any]:
        if earlier := row.get(_ERROR_COLUMN):
            return {**self.blank(), _ERROR_COLUMN: earlier}
        try:
            return {**self.predict(row), _ERROR_COLUMN: ""}
        except Exception as error:
            # No row is to blame for a broken device, and every later one would fail too.
            if isinstance(error, Error) and error.code == "device":
                raise
            return {**self.blank(), _ERROR_COLUMN: f"{type(error).__name__}: {error}"}
