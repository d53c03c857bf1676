"""oarlock behind the `onnx.backend` interface. This module needs the `onnx` package."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from oarlock._error import Error
from oarlock._session import Session

_BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)


def _as_input(value: Any) -> Any:
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


class PreparedModel(base.BackendRep):
    def __init__(self, model: onnx.ModelProto, **settings: Any) -> None:
        self._session = Session(model.SerializeToString(), **settings)
        self._bfloat16_outputs = {
            output.name
            for output in model.graph.output
            if output.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16
        }

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a dict, a list or one array. The outputs can be indexed by place or by name."""
        if isinstance(inputs, Mapping):
            outputs = self._session.run({name: _as_input(x) for name, x in inputs.items()})
        else:
            arrays = inputs if isinstance(inputs, Sequence) else [inputs]
            outputs = self._session.run([_as_input(x) for x in arrays])
        for name in self._bfloat16_outputs:
            outputs[name] = outputs[name].view(_BFLOAT16)
        return base.namedtupledict("Outputs", list(outputs))(*outputs.values())


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """Hands `threads`, `memory_limit` and `options` to the session."""
        if not cls.supports_device(device):
            raise Error(f"the device must be CPU, not {device}")
        known = kwargs.keys() & {"threads", "memory_limit", "options"}
        return PreparedModel(model, **{key: kwargs[key] for key in known})

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...] | None:
        """`opset_version` is by default the latest of the `onnx` package."""
        helper = onnx.helper
        arrays = dict(zip(filter(None, node.input), map(np.asarray, inputs)))
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        model = helper.make_model(
            helper.make_graph([node], "node", ports, outputs), opset_imports=[opset]
        )
        return cls.run_model(onnx.shape_inference.infer_shapes(model), arrays, device, **kwargs)


prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
