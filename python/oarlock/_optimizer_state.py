"""An optimiser's state under Paddle's keys, such as "linear_0.w_0_moment1_0"."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from oarlock._eager import ParameterState
from oarlock._error import Error
from oarlock._tensor import Tensor, to_tensor

_MASTERS = "master_weights"
_POWERS = ("beta1_pow_acc", "beta2_pow_acc")
# The numbers count the tensors of that name in Paddle's process.
_KEY = re.compile(r"(.*?)(?:_fp32_master_\d+)?_(moment[12]|moment2_max|beta[12]_pow_acc)_\d+")


class Entry(NamedTuple):
    """A parameter, and what its method keeps for it."""

    name: str
    parameter: Tensor
    moments: tuple[str, ...]
    betas: tuple[float, ...]


def _require_distinct(entries: Sequence[Entry]) -> None:
    seen = set()
    for entry in entries:
        if entry.name in seen:
            raise Error(f"two parameters are named {entry.name!r}, so their states would mix")
        seen.add(entry.name)


def to_dict(entries: Sequence[Entry], states: Sequence[ParameterState]) -> dict[str, Any]:
    _require_distinct(entries)
    stored: dict[str, Any] = {}
    for (name, _, moments, betas), state in zip(entries, states, strict=True):
        if state.master is not None:
            stored.setdefault(_MASTERS, {})[name] = to_tensor(state.master)
            name += "_fp32_master_0"
        if state.moments:
            for kind, moment in zip(moments, state.moments, strict=True):
                stored[f"{name}_{kind}_0"] = to_tensor(moment)
            for kind, beta in zip(_POWERS, betas, strict=True):
                power = np.array([beta ** (state.steps + 1)])
                stored[f"{name}_{kind}_0"] = to_tensor(power, state.moments[0].dtype)
    return stored


def _floats(what: str, value: Any, shape: list[int]) -> Tensor:
    if not isinstance(value, Tensor | np.ndarray):
        raise Error(f"{what} is a {type(value).__name__}, not a tensor")
    tensor = to_tensor(value)
    if tensor.shape != shape or "float" not in str(tensor.dtype):
        raise Error(f"{what} is {tensor.dtype}{tensor.shape}, but must be floats of shape {shape}")
    return tensor


def _steps(name: str, betas: Sequence[float], powers: Sequence[float]) -> int:
    """Paddle stores no count, only each beta to the power of the next step's number."""
    beta, power = max(zip(betas, powers))
    if beta == 0:
        return 1
    if not 0 <= power < 1:
        raise Error(f"the power of beta for {name!r} is {power}, not in [0, 1)")
    # Past a power that has underflowed, the count no longer matters.
    return max(round(math.log(max(power, math.ulp(0)), beta)) - 1, 1)


def _state_of(entry: Entry, kept: Mapping[str, Any], master: Any) -> ParameterState:
    name, shape = entry.name, entry.parameter.shape
    if master is not None:
        master = _floats(f"the master weight of {name!r}", master, shape)
    if not kept:
        return ParameterState(0, [], master)
    if not entry.moments:
        raise Error(f"the state has moments for {name!r}, and this optimiser keeps none")
    if missing := [kind for kind in (*entry.moments, *_POWERS) if kind not in kept]:
        raise Error(f"the state lacks {' and '.join(missing)} for {name!r}", "not_found")
    moments = [_floats(f"{kind} of {name!r}", kept[kind], shape) for kind in entry.moments]
    powers = [_floats(f"{kind} of {name!r}", kept[kind], [1]).item() for kind in _POWERS]
    return ParameterState(_steps(name, entry.betas, powers), moments, master)


def from_dict(entries: Sequence[Entry], stored: Mapping[str, Any]) -> list[ParameterState]:
    _require_distinct(entries)
    masters = stored.get(_MASTERS, {})
    if not isinstance(masters, Mapping):
        raise Error(f"{_MASTERS} is a {type(masters).__name__}, not a dict")
    kept: dict[str, dict[str, Any]] = {}
    for key in stored.keys() - {_MASTERS}:
        if not (match := _KEY.fullmatch(str(key))):
            raise Error(f"{key!r} is no part of the state of SGD or AdamW")
        kept.setdefault(match[1], {})[match[2]] = stored[key]
    # Either alone is what freezing or unfreezing a layer leaves.
    unused = kept.keys() - {entry.name for entry in entries}
    lacking = [e.name for e in entries if e.name not in kept and not e.parameter.stop_gradient]
    if unused and lacking:
        raise Error(
            f"the state has nothing for {lacking[0]!r}, and has {min(unused)!r}, which is no "
            "parameter here; it looks like another model's",
            "not_found",
        )
    return [_state_of(e, kept.get(e.name, {}), masters.get(e.name)) for e in entries]
