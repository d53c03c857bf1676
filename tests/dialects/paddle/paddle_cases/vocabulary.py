"""The names that a case's expression may use. Only the oracle imports this."""

from unittest import mock

import numpy as np
import paddle
import paddle.incubate.nn
from paddle.base.layer_helper import LayerHelper

from . import scripts, unfused


def legacy(kind, inputs, outputs="Out", **attributes):
    """Appends a ProgramDesc operator that no Python function of 2.6 makes.

    `outputs` holds slots as `Name[:dtype]`; those that start with `_` are not returned.
    """
    helper = LayerHelper(kind)
    slots, results = {}, []
    for output in outputs.split():
        name, _, dtype = output.partition(":")
        variable = helper.create_variable_for_type_inference(dtype or "float32")
        slots[name.lstrip("_")] = variable
        if not name.startswith("_"):
            results.append(variable)
    helper.append_op(type=kind, inputs=inputs, outputs=slots, attrs=attributes)
    return results[0] if len(results) == 1 else results


def unchecked(function):
    """Has `function` append operators that only a GPU build of Paddle 2 registers."""

    def append_op(helper, type, inputs, outputs, attrs=None):
        block = helper.main_program.current_block()
        op = block.desc.append_op()
        op.set_type(type)
        for connect, slots in ((op.set_input, inputs), (op.set_output, outputs)):
            for slot, variables in slots.items():
                connect(slot, [v.name for v in paddle.utils.flatten(variables) if v is not None])
        for name, value in (attrs or {}).items():
            op._set_attr(name, value)
        block._sync_with_cpp()

    return mock.patch.object(LayerHelper, "append_op", append_op)(function)


def script(name):
    return paddle.jit.dy2static.Call(getattr(scripts, name))


def evaluated(layer):
    layer.eval()
    return layer


def assigned(x, where, value):
    return paddle.static.setitem(x * 1, where, value)


def array_of(*elements):
    array = paddle.tensor.create_array(elements[0].dtype)
    for position, element in enumerate(elements):
        paddle.tensor.array_write(element, paddle.full([1], position, "int64"), array)
    return array


def powers(x, count):
    """A loop that appends to a tensor array."""

    def step(i, value, array):
        paddle.tensor.array_write(value * x, i, array)
        return i + 1, value * x, array

    start = [paddle.full([1], 1, "int64"), x + 0, array_of(x)]
    return paddle.static.nn.while_loop(lambda i, value, array: i < count, step, start)[2]


NAMES = {
    "np": np,
    "P": paddle,
    "C": paddle._C_ops,
    "F": paddle.nn.functional,
    "nn": paddle.nn,
    "S": paddle.static.nn,
    "V": paddle.vision.ops,
    "fused": paddle.incubate.nn.functional,
    "unfused": unfused,
    "at": np.s_,
    "array_to_tensor": paddle.tensor.manipulation.tensor_array_to_tensor,
    **{f.__name__: f for f in (legacy, unchecked, script, evaluated, assigned, array_of, powers)},
}
