"""`paddle.static.Executor`, for the programs that `load_inference_model` gives."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from oarlock import _core
from oarlock._error import Error
from oarlock._program import Program
from oarlock._session import Session
from oarlock.static._variable import Names, names_of, program_of

if TYPE_CHECKING:
    import numpy.typing as npt


class Executor:
    """Runs programs on the device `place`, a name such as "cpu", and keeps the last compiled."""

    def __init__(self, place: str | None = None) -> None:
        if not isinstance(place, str | None):
            raise Error(f"a place is a device's name, such as 'cpu', not {place!r}")
        self._device = place or "cpu"
        self._last: tuple[object, Session] | None = None

    def run(
        self,
        program: Program | None = None,
        feed: Mapping[str, Any] | None = None,
        fetch_list: Names | None = None,
        *,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
    ) -> list[npt.NDArray[Any]]:
        """Always prunes, caches and gives NumPy arrays, whatever the last three say."""
        program, feed = program_of(program, fetch_list, "program"), feed or {}
        if not isinstance(feed, Mapping):
            raise Error(f"feed must be a dict of arrays, not a {type(feed).__name__}")
        fetches = names_of(program.outputs if fetch_list is None else fetch_list)
        key, last = (program, program._revision, list(feed), fetches), self._last
        if last is None or last[0] != key:
            pruned = Program(_core.prune(program._core, list(feed), list(dict.fromkeys(fetches))))
            last = self._last = key, Session(pruned, self._device)
        outputs = last[1].run({info.name: feed[info.name] for info in last[1].inputs})
        return [outputs[name] for name in fetches]
