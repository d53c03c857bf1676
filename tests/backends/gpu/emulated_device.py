"""Loading the emulated GPU, and the controls of its runtime library."""

import contextlib
import ctypes
import functools
import os
import subprocess
from pathlib import Path

import oarlock
from support.sanitizer import IS_SANITIZED

# Warps of 32, and warps of 64 with blocks and threads running backwards.
DEVICES = ("emulated:0", "emulated:1")
FOLDER = Path(oarlock.__file__).parents[2] / "lib/oarlock/testing"

# The runtime's directions of copy, and its error codes.
TO_DEVICE = 1
TO_HOST = 2
INVALID_VALUE = 1
INSUFFICIENT_DRIVER = 35
NO_DEVICE = 100
NO_KERNEL_IMAGE = 209


def load(name="emulated"):
    """Takes the build with instrumented kernels if the process runs under AddressSanitizer."""
    twin = FOLDER / f"{name}_asan.so"  # A tree that is instrumented throughout has none.
    path = twin if IS_SANITIZED and twin.exists() else FOLDER / f"{name}.so"
    oarlock.load_plugins(path)
    errors = [plugin.error for plugin in oarlock.plugins() if plugin.path.name == path.name]
    assert errors == [""], f"{path} is not loaded: {errors}"


@functools.cache
def sanitizer_environment():
    """For a process that is to run under AddressSanitizer."""
    if IS_SANITIZED:
        return {"ASAN_OPTIONS": "detect_leaks=0"}
    # Python is not instrumented, so ASan must come first, with the library whose throw it wraps.
    libraries = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    return {"LD_PRELOAD": " ".join(libraries), "ASAN_OPTIONS": "detect_leaks=0"}


def child_environment():
    """Lets another interpreter import the modules of this folder."""
    here = Path(__file__).parent
    return {"PYTHONPATH": f"{os.environ['PYTHONPATH']}:{here}:{here.parents[1]}"}


@functools.cache
def runtime():
    library = ctypes.CDLL(FOLDER / "libemulated_runtime.so")
    library.emulatedCallCount.restype = ctypes.c_int64
    return library


def call(name, *arguments):
    """Calls the runtime as another library would. Integers go as 64 bits."""
    wide = [ctypes.c_int64(value) if isinstance(value, int) else value for value in arguments]
    status = getattr(runtime(), f"emulated{name}")(*wide)
    assert status == 0, f"{name} gave {status}"


def call_count(name=""):
    return runtime().emulatedCallCount(name.encode())


@contextlib.contextmanager
def counting(*names):
    """Gives a dict that afterwards holds how often each call was made."""
    counts = {name: call_count(name) for name in names}
    yield counts
    counts.update({name: call_count(name) - before for name, before in counts.items()})


@contextlib.contextmanager
def failing(name="", error=INVALID_VALUE, skipped=0):
    """Makes one call of this name, or of any, fail."""
    runtime().emulatedInjectFailure(name.encode(), skipped, error)
    try:
        yield
    finally:
        runtime().emulatedInjectFailure(b"", -1, 0)


def memory_info():
    available, total = ctypes.c_size_t(), ctypes.c_size_t()
    call("MemGetInfo", ctypes.byref(available), ctypes.byref(total))
    return available.value, total.value


def bytes_in_use():
    available, total = memory_info()
    return total - available


@contextlib.contextmanager
def room_for(size):
    """Leaves the device only this many more bytes."""
    available, total = memory_info()
    runtime().emulatedSetCapacity(ctypes.c_size_t(total - available + size))
    try:
        yield
    finally:
        runtime().emulatedSetCapacity(ctypes.c_size_t(total))
