"""What tests must know under `./dev test --sanitize`, where Python has preloaded ASan."""

import ctypes
import os

IS_SANITIZED = hasattr(ctypes.CDLL(None), "__asan_init")
# Python leaves memory unfreed at exit, so only C++ programs are asked for their leaks.
DETECT_LEAKS = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=1"}
WITHOUT_SANITIZER = {"LD_PRELOAD": "", "ASAN_OPTIONS": ""}


def preloading(library):
    """The environment for one more library, which must come after the sanitizer."""
    return {"LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {library}"}
