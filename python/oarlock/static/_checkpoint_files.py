"""Replacing a checkpoint's three files as one.

Three renames cannot be one step. So the new files wait under names that readers know, and count
from the moment that the waiting weights are gone, which is when they take their own name. A saved
model waits under the same names, so whatever loads a graph finds the right one.
"""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from oarlock._files import replacing

_GRAPH_SUFFIXES = (".json", ".pdmodel")


class CheckpointFiles:
    def __init__(self, prefix: Path, graph_suffix: str) -> None:
        self.weights, self.optimiser, self.graph = (
            Path(f"{prefix}{suffix}") for suffix in (".pdparams", ".pdopt", graph_suffix)
        )
        graph = self.graph.resolve()
        parts = {self.weights: "weights", self.optimiser: "optimiser", self.graph: "graph"}
        self._waiting = {
            path: graph.with_name(f".{graph.name}.new-{part}") for path, part in parts.items()
        }

    @contextlib.contextmanager
    def writing(self, path: Path) -> Iterator[IO[bytes]]:
        """Gives the new file for `path`. The weights must be written first."""
        with replacing(self._waiting[path]) as file:
            yield file
        if path.exists():
            shutil.copymode(path, self._waiting[path])

    def commit(self) -> None:
        for path, waiting in self._waiting.items():
            if waiting.exists():
                waiting.replace(path.resolve())

    def settle(self) -> None:
        """Finishes a save that counts, and removes one that does not."""
        if not self._waiting[self.weights].exists():
            self.commit()
        for waiting in reversed(self._waiting.values()):
            waiting.unlink(missing_ok=True)

    def newer_optimiser(self) -> Path | None:
        """Where the current .pdopt waits, if a save was killed before it moved."""
        waiting = self._waiting[self.optimiser]
        return waiting if waiting.exists() and not self._waiting[self.weights].exists() else None


@contextlib.contextmanager
def replacing_checkpoint(prefix: Path, graph_suffix: str) -> Iterator[CheckpointFiles]:
    for suffix in _GRAPH_SUFFIXES:
        CheckpointFiles(prefix, suffix).settle()
    files = CheckpointFiles(prefix, graph_suffix)
    try:
        yield files
        files.commit()
    finally:
        files.settle()


def current_pickles(prefix: Path) -> list[Path]:
    """The weights, then the optimiser's state."""
    first, second = (CheckpointFiles(prefix, suffix) for suffix in _GRAPH_SUFFIXES)
    return [first.weights, first.newer_optimiser() or second.newer_optimiser() or first.optimiser]
