"""What programs ask Paddle about devices before they make a predictor."""

from oarlock._error import Error
from oarlock.inference import _defaults

_chosen: str | None = None


def place(kind: str, index: int | str = 0) -> str:
    """A place is the name of one of oarlock's devices. Fails if that is absent."""
    device = f"{_defaults.gpu_backend() if kind == 'gpu' else kind}:{index}"
    _defaults.require_device(device)
    return device


def get_device() -> str:
    """What `set_device` chose, or else the default device, under Paddle's name for it."""
    if _chosen:
        return _chosen
    backend, _, index = _defaults.current.device.partition(":")
    if backend == "cpu":
        return backend
    return f"{'gpu' if backend in _defaults.GPU_BACKENDS else backend}:{index or 0}"


def set_device(device: str) -> str:
    """Gives the device's place. As on Paddle, predictors take theirs from their Config."""
    global _chosen
    if not isinstance(device, str):
        raise Error(f'a device is a name such as "cpu"; got {device!r}')
    kind, _, index = device.lower().partition(":")
    chosen_place = place(kind, index or 0)
    _chosen = kind if kind == "cpu" else f"{kind}:{index or 0}"
    return chosen_place


def is_compiled_with_custom_device(device_type: str) -> bool:
    return device_type in _defaults.backends()


def is_compiled_with_cuda() -> bool:
    """Programs take this to mean that there is a GPU. Paddle says it of its ROCm build too."""
    return gpu_count() > 0


def is_compiled_with_rocm() -> bool:
    return _defaults.gpu_backend() == "hip"


def is_compiled_with_xpu() -> bool:
    return is_compiled_with_custom_device("xpu")


def gpu_count() -> int:
    return _defaults.device_count(_defaults.gpu_backend())
