"""Everything of the tensor API that the package offers under its own name."""

from typing import Any

from oarlock import _autograd, _dtypes, _eager, _model, _py_layer, _tensor, _tensor_errors, _tracing

_EXPORTED = {
    _autograd: "backward enable_grad grad is_grad_enabled no_grad set_grad_enabled",
    _eager: "GradNode HookHandle get_num_threads set_num_threads",
    _model: "Model",
    _py_layer: "PyLayer PyLayerContext",
    _tensor: "Tensor from_dlpack to_tensor",
    _tensor_errors: "DTypeError GradientError",
    _tracing: "InputSpec call_operator to_program",
}

NAMES: dict[str, Any] = {
    **_dtypes.BY_NAME,
    **{name: value for name, value in vars(_eager.functions).items() if name[0] != "_"},
    **{name: getattr(home, name) for home, names in _EXPORTED.items() for name in names.split()},
}
