"""Which model a predictor runs, and where."""

import operator
import os
from typing import Any

from oarlock._error import Error
from oarlock._program import Program, load_program
from oarlock._session import Session
from oarlock._settings import Options
from oarlock.inference import _defaults
from oarlock.inference._enums import PrecisionType
from oarlock.inference._switches import Switches

_Path = str | os.PathLike[str]


def _path(value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise Error(f"expected a path; got {type(value).__name__} (bytes go to set_model_buffer)")
    return os.fsdecode(value)


def _integer(name: str, value: Any) -> int:
    if not hasattr(value, "__index__"):
        raise Error(f"{name} must be an integer; got {value!r}")
    return operator.index(value)


def _buffer(name: str, contents: object, size: int) -> bytes:
    if isinstance(contents, str):
        contents = contents.encode()
    if not isinstance(contents, bytes | bytearray | memoryview):
        raise Error(f"the {name} buffer must be bytes; got {type(contents).__name__}")
    whole = bytes(contents)
    if not 0 <= _integer(f"the {name} buffer's size", size) <= len(whole):
        raise Error(f"the {name} buffer holds {len(whole)} bytes, not {size}")
    return whole[:size]


class Config(Switches):
    """Takes a graph file and its weights, a folder and a prefix, a folder, a Config, or nothing."""

    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType

    def __init__(self, model: "_Path | Config | None" = None, params: _Path | None = None) -> None:
        super().__init__()
        self._folder = self._graph = self._weights = ""
        self._buffers: tuple[bytes, bytes] | None = None
        # Paddle's name for a kind of device, or a backend's. None leaves it to the defaults.
        self._device: str | None = None
        self._device_id = 0
        self._threads: int | None = None
        if isinstance(model, Config):
            vars(self).update(vars(model), _switches=dict(model._switches))
        elif model is not None:
            self.set_model(model, params)

    def set_model(self, model: _Path, params: _Path | None = None) -> None:
        self._buffers = None
        if params is None:
            self._folder, self._graph, self._weights = _path(model), "", ""
        elif os.path.isdir(folder := os.path.expanduser(_path(model))):
            prefix = os.path.join(folder, _path(params))
            ending = ".json" if os.path.exists(f"{prefix}.json") else ".pdmodel"
            self._folder, self._graph, self._weights = "", prefix + ending, f"{prefix}.pdiparams"
        else:
            self._folder, self._graph, self._weights = "", _path(model), _path(params)

    def set_prog_file(self, path: _Path) -> None:
        self._graph, self._buffers = _path(path), None

    def set_params_file(self, path: _Path) -> None:
        self._weights, self._buffers = _path(path), None

    def set_model_buffer(
        self, graph: bytes, graph_size: int, params: bytes, params_size: int
    ) -> None:
        self._buffers = _buffer("graph", graph, graph_size), _buffer("params", params, params_size)

    def model_dir(self) -> str:
        return self._folder

    def prog_file(self) -> str:
        return self._graph

    def params_file(self) -> str:
        return self._weights

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    def enable_use_gpu(
        self,
        memory_pool_init_size_mb: int,
        device_id: int = 0,
        precision_mode: PrecisionType = PrecisionType.Float32,
    ) -> None:
        self.enable_custom_device("gpu", device_id)

    def disable_gpu(self) -> None:
        """Takes back `enable_use_gpu`, which leaves the default device."""
        if self.use_gpu():
            self._device, self._device_id = None, 0

    def enable_custom_device(
        self,
        device_type: str,
        device_id: int = 0,
        precision: PrecisionType = PrecisionType.Float32,
    ) -> None:
        """Picks the backend of this name. `create_predictor` fails if there is none."""
        if not isinstance(device_type, str):
            raise Error(f"device_type must be a backend's name; got {device_type!r}")
        self._device, self._device_id = device_type, _integer("device_id", device_id)

    def enable_xpu(self, *tuning: object, **more_tuning: object) -> None:
        self.enable_custom_device("xpu", self._device_id)

    def enable_ipu(self, *tuning: object, **more_tuning: object) -> None:
        self.enable_custom_device("ipu")

    def enable_opencl(self) -> None:
        self.enable_custom_device("opencl")

    def set_xpu_device_id(self, device_id: int = 0) -> None:
        self._device_id = _integer("device_id", device_id)

    def use_gpu(self) -> bool:
        return self._device == "gpu"

    def use_xpu(self) -> bool:
        return self._device == "xpu"

    def gpu_device_id(self) -> int:
        return self._device_id if self.use_gpu() else 0

    def xpu_device_id(self) -> int:
        return self._device_id if self.use_xpu() else 0

    def set_cpu_math_library_num_threads(self, count: int) -> None:
        """Lowers the default. Scripts ask for 10 on any machine, so it cannot raise it."""
        self._threads = _integer("the number of threads", count)

    def cpu_math_library_num_threads(self) -> int:
        return _defaults.thread_limit() if self._threads is None else self._threads

    def summary(self) -> str:
        model = "in memory" if self._buffers else self._graph or self._folder
        threads = self._session_threads() or _defaults.thread_limit()
        return f"model: {model}\ndevice: {self._session_device()}\nthreads: {threads}\n"

    def _session_device(self) -> str:
        if self._device is None:
            return _defaults.current.device
        return f"{_defaults.gpu_backend() if self.use_gpu() else self._device}:{self._device_id}"

    def _session_threads(self) -> int | None:
        if self._threads is None:
            return _defaults.current.threads
        return min(max(self._threads, 1), _defaults.thread_limit())

    def _model(self) -> str | Program:
        if self._buffers:
            return load_program(*self._buffers)
        if not self._graph and not self._folder:
            raise Error("the Config names no model: call set_model or set_model_buffer")
        if not self._graph:
            return self._folder
        # From a path, a session frees weights as it packs them, and copes with a model without any.
        if self._weights in ("", f"{os.path.splitext(self._graph)[0]}.pdiparams"):
            return self._graph
        return load_program(self._graph, self._weights)

    def _open_session(self, options: Options) -> Session:
        defaults = _defaults.current
        session = Session(
            self._model(),
            self._session_device(),
            self._session_threads(),
            defaults.memory_limit,
            defaults.strict,
            {**(defaults.options or {}), **options},
        )
        del session._source  # A predictor is never pickled, so its weights need no second copy.
        return session
