"""Reading a session's model again, for a pickle. The session itself keeps no copy of it."""

from __future__ import annotations

import contextlib
import os

from oarlock._error import Error
from oarlock._program import Program, load_program

# Every save rewrites one of these. A folder may also hold .json files that are no part of a model.
_ENDINGS = (b".pdiparams", b".pdmodel", b".onnx", b".oar", b".oir", b"__model__")


class ModelFiles:
    """A model's path, and the state of its files when it was loaded."""

    def __init__(self, path: bytes) -> None:
        self._path = os.path.abspath(path if os.path.exists(path) else os.path.expanduser(path))
        self._stamps = self._current_stamps()

    def read_again(self) -> Program:
        program = load_program(os.fsdecode(self._path))
        if self._current_stamps() != self._stamps:
            raise Error(f"{os.fsdecode(self._path)} has changed since the session loaded it")
        return program

    def _current_stamps(self) -> set[tuple[bytes, int, int, int]]:
        path = self._path
        try:
            files = [path + b"/" + name for name in os.listdir(path) if name.endswith(_ENDINGS)]
        except OSError:
            prefix = os.path.splitext(path)[0] if os.path.exists(path) else path
            files = [path, *(prefix + ending for ending in _ENDINGS)]
        stamps = set()
        for file in files:
            with contextlib.suppress(OSError):
                status = os.stat(file)
                stamps.add((file, status.st_ino, status.st_size, status.st_mtime_ns))
        return stamps
