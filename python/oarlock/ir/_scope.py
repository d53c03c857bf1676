"""How long handles may be used. Every address that reaches `_ir` has passed these checks."""

from __future__ import annotations

import threading

from oarlock._error import Error


class Scope:
    """One edit or callback, whose handles work only on its thread and only until it ends.

    `owner` keeps their memory alive. Any thread may read a shared scope, which nothing edits.
    """

    def __init__(self, ending: str, owner: object = None, is_shared: bool = False) -> None:
        self._ending = ending
        self._owner = owner
        self._thread = None if is_shared else threading.get_ident()
        self.is_open = True
        # Set while the host makes an edit. What it calls then gets a scope of its own.
        self.is_suspended = False

    def __enter__(self) -> Scope:
        return self

    def __exit__(self, *exception: object) -> None:
        self.is_open = False

    def check(self, what: str) -> None:
        if not self.is_open:
            raise Error(f"this {what} is stale: {self._ending}")
        if self._thread not in (None, threading.get_ident()):
            raise Error(f"this {what} belongs to an edit or a callback on another thread")
        if self.is_suspended:
            raise Error(f"this {what} cannot be used from a callback that its own edit has caused")


def callback_scope() -> Scope:
    return Scope("the callback that was given it has returned")
