"""What `Program.body` and `Program.edit` do."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from oarlock import _core, _ir
from oarlock._error import Error
from oarlock._plugins import load_entry_points
from oarlock.ir._builder import Builder
from oarlock.ir._graph import Block
from oarlock.ir._scope import Scope

if TYPE_CHECKING:
    from oarlock._program import Program

_swapping = threading.RLock()


def empty_core() -> _core.Program:
    load_entry_points()
    return _ir.Draft().finish()


def body_of(program: Program) -> Block:
    """Of a copy that shares the weights, so that readers need no lock."""
    with _swapping:
        if program._body is None:
            draft = _ir.Draft(program._core)
            scope = Scope("its program has been edited since", draft, is_shared=True)
            program._body = Block(scope, _ir.program_body(_ir.builder_program(draft.builder())))
        return program._body


@contextlib.contextmanager
def edit(program: Program) -> Iterator[Builder]:
    revision = program._revision
    draft = _ir.Draft(program._core)
    with Scope("its edit has ended", draft) as scope:
        yield Builder(scope, draft.builder())
    edited = draft.finish()
    with _swapping:
        if program._revision != revision:
            raise Error("the program changed while it was being edited, so this edit is dropped")
        if program._body is not None:
            program._body._scope.is_open = False
        program._core, program._body, program._revision = edited, None, revision + 1
