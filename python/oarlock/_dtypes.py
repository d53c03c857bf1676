"""Tensors have NumPy's dtypes. NumPy lacks bfloat16, so that one is its name."""

import functools
from typing import Any

import numpy as np

from oarlock._tensor_errors import DTypeError

_SHORT_NAMES = {
    "bool": "bool",
    "bfloat16": "bf16",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    **{f"complex{bits}": f"c{bits}" for bits in (64, 128)},
}
BY_NAME: dict[str, Any] = {
    name: name if name == "bfloat16" else np.dtype(name) for name in _SHORT_NAMES
}
BY_SHORT_NAME = {short: BY_NAME[name] for name, short in _SHORT_NAMES.items()}


@functools.lru_cache(maxsize=256)
def short_name(dtype: Any) -> str:
    """What the text form calls a dtype that is spelled in any of NumPy's ways."""
    try:
        if dtype is not None:
            return _SHORT_NAMES["bfloat16" if dtype == "bfloat16" else np.dtype(dtype).name]
    except (KeyError, TypeError):
        pass
    raise DTypeError(f"{dtype!r} is not the dtype of a tensor")
