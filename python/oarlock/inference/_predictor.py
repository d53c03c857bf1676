"""Predictors: a session, and the values of its handles."""

import copy
from collections.abc import Sequence
from typing import Any, NoReturn, overload

import numpy as np
import numpy.typing as npt

from oarlock._error import Error
from oarlock._records import TensorInfo
from oarlock.inference import _lod
from oarlock.inference._config import Config
from oarlock.inference._handle import Tensor
from oarlock.inference._host_tensor import HostTensor
from oarlock.inference._values import Value, Values


def _elements(info: TensorInfo, value: Value) -> npt.NDArray[Any]:
    if value.array is None:
        raise Error(f"input {info.name!r} holds no data: call copy_from_cpu before run")
    array = value.array
    # Paddle's kernels take indices of either width, whichever the model declares.
    if array.dtype != info.dtype and {array.dtype.name, info.dtype.name} == {"int32", "int64"}:
        converted = array.astype(info.dtype)
        if np.array_equal(converted, array):
            return converted
    return array


class Predictor:
    """Threads may share one: each gets the outputs of the inputs that it fed."""

    def __init__(self, config: Config) -> None:
        if not isinstance(config, Config):
            raise Error(f"a predictor is made from a Config; got {type(config).__name__}")
        self._session = config._open_session({"paddle.lod_outputs": True})
        self._inputs, self._inputs_with_lod = _lod.split_offsets(self._session.inputs)
        self._outputs, self._outputs_with_lod = _lod.split_offsets(self._session.outputs)
        self._inputs_needing_lod = self._inputs_with_lod
        if self._inputs_with_lod and self._outputs_with_lod:
            # Many old models declare a LoD and only hand it on to their outputs.
            _, self._inputs_needing_lod = _lod.split_offsets(config._open_session({}).inputs)
        self._values = Values()

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return list(self._outputs)

    def get_input_handle(self, name: str) -> Tensor:
        return self._handle(name, is_input=True)

    def get_output_handle(self, name: str) -> Tensor:
        return self._handle(name, is_input=False)

    def _handle(self, name: str, is_input: bool) -> Tensor:
        kind, infos = ("input", self._inputs) if is_input else ("output", self._outputs)
        if not isinstance(name, str) or name not in infos:
            raise Error(f"the model has no {kind} {name!r}, only {list(infos)}", "not_found")
        return Tensor(infos[name], self._values, is_input)

    @overload
    def run(self) -> None: ...
    @overload
    def run(self, inputs: Sequence[npt.ArrayLike]) -> list[HostTensor]: ...

    def run(self, inputs: Sequence[npt.ArrayLike] | None = None) -> list[HostTensor] | None:
        """Runs on what the handles hold, or on `inputs`, and then also gives the outputs."""
        if inputs is not None:
            self._feed(inputs)
        receivers, outputs = self._values.receivers(), {}
        try:
            outputs = self._compute()
        finally:
            # After a failure the handles must not pass off an earlier result as this one.
            for receiver in receivers:
                receiver.outputs = outputs or dict.fromkeys(self._outputs, Value())
        if inputs is None:
            return None
        return [HostTensor(self.get_output_handle(name).copy_to_cpu()) for name in self._outputs]

    def _feed(self, inputs: Sequence[npt.ArrayLike]) -> None:
        if not isinstance(inputs, list | tuple) or len(inputs) != len(self._inputs):
            raise Error(f"run takes a list with one array for each of {list(self._inputs)}")
        for name, data in zip(self._inputs, inputs):
            self.get_input_handle(name).share_external_data(data)

    def _compute(self) -> dict[str, Value]:
        feed = {}
        for name, info in self._inputs.items():
            value = self._values.input(name)
            feed[name] = _elements(info, value)
            if name in self._inputs_needing_lod or (name in self._inputs_with_lod and value.lod):
                feed[name + _lod.ENDING] = _lod.offsets_of(name, value)
            elif name in self._inputs_with_lod:
                feed[name + _lod.ENDING] = _lod.ABSENT
        arrays, outputs = self._session.run(feed), {}
        for name in self._outputs:
            offsets = arrays[name + _lod.ENDING] if name in self._outputs_with_lod else _lod.ABSENT
            outputs[name] = Value(arrays[name].shape, arrays[name], _lod.from_offsets(offsets))
        return outputs

    def clone(self) -> "Predictor":
        """Shares the weights, and has handles of its own."""
        twin = copy.copy(self)
        twin._values = Values()
        return twin

    def try_shrink_memory(self) -> int:
        """Releases the working memory that no run is using, and gives its size in bytes."""
        held = self._session.memory_held
        self._session.release_memory()
        return max(held - self._session.memory_held, 0)

    def clear_intermediate_tensor(self) -> None:
        """There are none to clear: they end with their run."""

    def register_output_hook(self, hook: object) -> NoReturn:
        raise Error("oarlock fuses operators, so it has no hooks on each of them", "unsupported")

    register_input_hook = register_output_hook


def create_predictor(config: Config) -> Predictor:
    return Predictor(config)


class PredictorPool:
    """`size` clones of one predictor."""

    def __init__(self, config: Config, size: int) -> None:
        if not isinstance(size, int | np.integer) or size < 1:
            raise Error(f"a pool's size must be a positive integer; got {size!r}")
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int) -> Predictor:
        if not isinstance(index, int | np.integer) or not 0 <= index < len(self._predictors):
            raise Error(f"a pool of {len(self._predictors)} has no predictor {index!r}")
        return self._predictors[index]

    # Paddle 2's spelling.
    retrive = retrieve
