"""The modules of `paddle` that oarlock offers, and their members."""

import functools

from oarlock import inference
from oarlock.compat import _devices
from oarlock.inference._host_tensor import to_tensor

_MAJOR, _MINOR, _PATCH = inference.PADDLE_VERSION.split(".")
_DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]


def _ignored(*arguments: object, **keywords: object) -> None:
    """Accepted and ignored."""


_DEVICE: dict[str, object] = {
    "get_device": _devices.get_device,
    "set_device": _devices.set_device,
    "is_compiled_with_cuda": _devices.is_compiled_with_cuda,
    "is_compiled_with_custom_device": _devices.is_compiled_with_custom_device,
    "is_compiled_with_rocm": _devices.is_compiled_with_rocm,
    "is_compiled_with_xpu": _devices.is_compiled_with_xpu,
}

MODULES: dict[str, dict[str, object]] = {
    "paddle": {
        "__version__": inference.PADDLE_VERSION,
        "CPUPlace": functools.partial(_devices.place, "cpu"),
        "CUDAPlace": functools.partial(_devices.place, "gpu"),
        "CustomPlace": _devices.place,
        "to_tensor": to_tensor,
        **{name: name for name in _DTYPES},
        **_DEVICE,
        **dict.fromkeys(
            ["disable_signal_handler", "disable_static", "enable_static", "set_flags"], _ignored
        ),
    },
    "paddle.amp": dict.fromkeys(
        ["is_bfloat16_supported", "is_float16_supported"], lambda device=None: False
    ),
    "paddle.device": _DEVICE,
    "paddle.device.cuda": {"device_count": _devices.gpu_count, "empty_cache": _ignored},
    "paddle.inference": {name: getattr(inference, name) for name in inference.__all__},
    "paddle.static": {},
    "paddle.static.io": {},
    "paddle.version": {
        "full_version": inference.PADDLE_VERSION,
        "major": _MAJOR,
        "minor": _MINOR,
        "patch": _PATCH,
        # Paddle's answer when it was built without them.
        **dict.fromkeys(["cuda", "cudnn"], lambda: "False"),
    },
}

# These are oarlock's of the same name, which it loads on their first use.
FORWARDED = {"paddle.load", "paddle.save", "paddle.static", "paddle.static.io"}
