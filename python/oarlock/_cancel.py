"""Stopping a run from another thread, or after a time."""

from __future__ import annotations

import numbers

from oarlock import _core
from oarlock._error import Error


class CancelToken:
    """Stops the runs that were given it as `cancel`, and later ones too, from any thread."""

    __module__ = "oarlock"

    def __init__(self) -> None:
        self._core = _core.CancelToken()

    def cancel(self) -> None:
        """Returns at once. Each run raises Error("cancelled") before its next operation."""
        self._core.cancel()

    @property
    def is_cancelled(self) -> bool:
        return self._core.is_cancelled()


def checked_timeout(timeout: object) -> float | None:
    if timeout is None:
        return None
    if not isinstance(timeout, numbers.Real):
        raise Error(f"timeout must be a number of seconds or None; got {timeout!r}")
    return float(timeout)


def checked_token(cancel: object) -> _core.CancelToken | None:
    if cancel is None:
        return None
    if not isinstance(cancel, CancelToken):
        raise Error(f"cancel must be an oarlock.CancelToken or None; got {cancel!r}")
    return cancel._core
