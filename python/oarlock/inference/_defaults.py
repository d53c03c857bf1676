"""The session settings that every predictor starts from, and what the machine offers."""

import dataclasses

from oarlock._error import Error
from oarlock._plugins import plugins
from oarlock._session import Session
from oarlock._settings import Options

GPU_BACKENDS = ("cuda", "hip")
_IDENTITY = b'%x = builtin.input {name = "x"} : f32[]\nbuiltin.output(%x) {name = "y"}\n'


@dataclasses.dataclass(frozen=True)
class Defaults:
    device: str = "cpu"
    threads: int | None = None
    memory_limit: int | None = None
    strict: bool = False
    options: Options | None = None


current = Defaults()


def thread_limit() -> int:
    return current.threads or Session(_IDENTITY).threads


def backends() -> set[str]:
    return {backend for plugin in plugins() for backend in plugin.backends}


def gpu_backend() -> str:
    """What Paddle calls a GPU is CUDA's, or HIP's where only that has a device."""
    return next(filter(device_count, GPU_BACKENDS), GPU_BACKENDS[0])


def require_device(device: str) -> None:
    Session(_IDENTITY, device)


def device_count(backend: str) -> int:
    count = 0
    try:
        while True:
            require_device(f"{backend}:{count}")
            count += 1
    except Error:
        return count
