"""Makes `import paddle` give oarlock, for programs that were written for Paddle Inference."""

import sys

from oarlock._error import Error
from oarlock._settings import Options, session_options
from oarlock.compat._importer import IMPORTER
from oarlock.inference import _defaults

__all__ = ["install"]


def install(
    device: str = "cpu",
    threads: int | None = None,
    memory_limit: int | None = None,
    strict: bool = False,
    options: Options | None = None,
) -> None:
    """From now on `import paddle` gives oarlock, whether or not Paddle is installed.

    The arguments are `Session`'s, and are the defaults of every predictor that is created later.
    Another call replaces them.
    """
    session_options(device, threads, memory_limit, strict, options)
    paddle = sys.modules.get("paddle")
    if paddle is not None and getattr(paddle, "__loader__", None) is not IMPORTER:
        raise Error("paddle is already imported: call oarlock.compat.install() before that")
    _defaults.current = _defaults.Defaults(
        device, threads, memory_limit, strict, dict(options or {})
    )
    if IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, IMPORTER)
