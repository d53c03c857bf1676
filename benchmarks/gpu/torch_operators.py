"""Each tensor operator as the call that a PyTorch model would make."""

import math
from collections.abc import Callable
from typing import Any

from benchmarks.gpu.torch_writer import IMAGE_AXES, Code, Form, Unsupported, Writer, rank
from oarlock.ir import Operation, Value

Rule = Callable[[Writer, Operation], Code]

DTYPES = {"bool": "bool", "i32": "int32", "i64": "int64", "f32": "float32", "f64": "float64"}

# Formatted with the operands and the attributes.
ELEMENTWISE = {
    **{name: f"torch.{name}({{0}})" for name in "abs neg sqrt exp log tanh erf sigmoid".split()},
    **{name: f"torch.{name}({{0}}, {{1}})" for name in "add sub mul pow less less_equal".split()},
    "equal": "torch.eq({0}, {1})",
    "min": "torch.minimum({0}, {1})",
    "max": "torch.maximum({0}, {1})",
    "floor_div": "torch.floor_divide({0}, {1})",
    "select": "torch.where({0}, {1}, {2})",
    "relu": "F.relu({0})",
    "silu": "F.silu({0})",
    "hard_swish": "F.hardswish({0})",
    "clamp": "torch.clamp({0}, {min}, {max})",
    "gelu": "F.gelu({0}, approximate='tanh' if {approximate} else 'none')",
    "prelu": "torch.where({0} > 0, {0}, {0} * {1})",
}


def operand(op: Operation, index: int) -> Value:
    value = op.operands[index]
    assert value is not None
    return value


def optional(op: Operation, index: int) -> Value | None:
    return op.operands[index] if index < len(op.operands) else None


def require(condition: bool, op: Operation) -> None:
    if not condition:
        raise Unsupported(f"{op.name} with {dict(op.attrs)}")


def elementwise(w: Writer, op: Operation, template: str) -> Code:
    form = w.form_of(*op.operands)
    if form is Form.IMAGE and rank(op.result) != 4:
        form = Form.PLAIN
    return Code(template.format(*(w.name(x, form) for x in op.operands), **op.attrs), form)


def off_image(w: Writer, *values: Value | None) -> Form:
    return Form.HOST if w.form_of(*values) is Form.HOST else Form.PLAIN


def add(w: Writer, op: Operation) -> Code:
    product, bias = operand(op, 0).producer, operand(op, 1)
    if product and is_linear(product):
        x, weights = operand(product, 0), operand(product, 1)
        return Code(f"F.linear({w.name(x)}, {w.filter(weights, (1, 0))}, {w.name(bias)})")
    return elementwise(w, op, ELEMENTWISE["add"])


def is_linear(op: Operation) -> bool:
    """Whether it is a product that its only user, which adds a bias, computes in one call."""
    if op.name != "tensor.matmul" or any(op.attrs.values()) or len(op.result.users) != 1:
        return False
    weights, user = operand(op, 1).constant, op.result.users[0]
    bias = operand(user, 1).constant if user.name == "tensor.add" else None
    return weights is not None and bias is not None and bias.shape == weights.shape[1:]


def div(w: Writer, op: Operation) -> Code:
    mode = None if op.result.dtype in ("f32", "f64") else "trunc"
    return elementwise(w, op, f"torch.div({{0}}, {{1}}, rounding_mode={mode!r})")


def cast(w: Writer, op: Operation) -> Code:
    require(op.result.dtype in DTYPES, op)
    return elementwise(w, op, f"{{0}}.to(torch.{DTYPES[str(op.result.dtype)]})")


def hard_sigmoid(w: Writer, op: Operation) -> Code:
    require(op.attrs["offset"] == 0.5, op)
    scale = 6 * op.attrs["slope"]
    scaled = "{0}" if math.isclose(scale, 1, rel_tol=1e-6) else f"{{0}} * {scale}"
    return elementwise(w, op, f"F.hardsigmoid({scaled})")


def shape(w: Writer, op: Operation) -> Code:
    x = operand(op, 0)
    return Code(f"torch.tensor({w.name(x, off_image(w, x))}.shape)", Form.HOST)


def movement(template: str, *shapes: int) -> Rule:
    """`template` gets x, then the operands at `shapes` as lists, and the attributes."""

    def rule(w: Writer, op: Operation) -> Code:
        form = off_image(w, op.operands[0])
        lists = [w.ints(operand(op, index)) for index in shapes]
        attrs = {key: list(v) if isinstance(v, tuple) else v for key, v in op.attrs.items()}
        return Code(template.format(w.name(op.operands[0], form), *lists, **attrs), form)

    return rule


def reshape(w: Writer, op: Operation) -> Code:
    sizes = "[n or {0}.shape[i] for i, n in enumerate({1})]" if op.attrs["zero_copies"] else "{1}"
    return movement(f"{{0}}.reshape({sizes})", 1)(w, op)


def unsqueeze(w: Writer, op: Operation) -> Code:
    return movement("{0}" + "".join(f".unsqueeze({a})" for a in sorted(op.attrs["axes"])))(w, op)


def transpose(w: Writer, op: Operation) -> Code:
    x, perm = operand(op, 0), tuple(op.attrs["perm"])
    if perm == IMAGE_AXES:
        return Code(f"{w.name(x)}.contiguous(memory_format={w.memory_format})", Form.IMAGE)
    if w.form_of(x) is Form.IMAGE:
        return Code(f"{w.name(x, Form.IMAGE)}.permute({[IMAGE_AXES[axis] for axis in perm]})")
    return movement("{0}.permute({perm})")(w, op)


def slice_(w: Writer, op: Operation) -> Code:
    x, axes = operand(op, 0), list(op.attrs["axes"])
    form = off_image(w, x)

    def bounds(axis: int) -> str:
        if axis not in axes:
            return ":"
        return ":".join(f"{w.ints(operand(op, part))}[{axes.index(axis)}]" for part in (1, 2, 3))

    return Code(f"{w.name(x, form)}[{', '.join(map(bounds, range(rank(x))))}]", form)


def concat(w: Writer, op: Operation) -> Code:
    form, axis = w.form_of(*op.operands), op.attrs["axis"]
    parts = ", ".join(w.name(x, form) for x in op.operands)
    return Code(f"torch.cat([{parts}], {IMAGE_AXES[axis] if form is Form.IMAGE else axis})", form)


def gather(w: Writer, op: Operation) -> Code:
    form = off_image(w, *op.operands)
    x, indices = (w.name(value, form) for value in op.operands)
    return Code(f"{x}[{':, ' * op.attrs['axis']}{indices}]", form)


def reduce(w: Writer, op: Operation) -> Code:
    x, kind, keep = operand(op, 0), op.attrs["kind"], op.attrs["keep_dims"]
    axes = list(op.attrs["axes"])
    require(bool(axes) and kind != "prod", op)
    method = {"min": "amin", "max": "amax"}.get(kind, kind)
    if w.form_of(x) is Form.IMAGE and (keep or axes == [1, 2]):
        moved = [IMAGE_AXES[axis] for axis in axes]
        text = f"{w.name(x, Form.IMAGE)}.{method}({moved}, {keep})"
        return Code(text, Form.IMAGE if keep else Form.PLAIN)
    return movement(f"{{0}}.{method}({axes}, {keep})")(w, op)


def scan(w: Writer, op: Operation) -> Code:
    require(not (op.attrs["exclusive"] or op.attrs["reverse"]), op)
    return movement("{0}.cum{kind}({axis})")(w, op)


def softmax(w: Writer, op: Operation) -> Code:
    return movement("{0}.log_softmax({axis})" if op.attrs["log"] else "{0}.softmax({axis})")(w, op)


def layer_norm(w: Writer, op: Operation) -> Code:
    x, scale, bias = (w.name(optional(op, index)) for index in range(3))
    sizes = f"{x}.shape[{op.attrs['axis']}:]"
    return Code(f"F.layer_norm({x}, {sizes}, {scale}, {bias}, {op.attrs['epsilon']})")


def matmul(w: Writer, op: Operation) -> Code:
    sides = zip(op.operands, ("transpose_a", "transpose_b"))
    return Code(" @ ".join(w.name(x) + ".mT" * op.attrs[flag] for x, flag in sides))


def attention(w: Writer, op: Operation) -> Code:
    operands = ", ".join(w.name(optional(op, index)) for index in range(4))
    return Code(f"F.scaled_dot_product_attention({operands}, scale={op.attrs['scale']})")


def window(op: Operation) -> dict[str, Any]:
    pads = list(op.attrs["pads"])
    require(len(pads) == 4 and pads[:2] == pads[2:] and not op.attrs["same"], op)
    return {"stride": list(op.attrs["strides"]), "padding": pads[:2]}


def image_call(w: Writer, op: Operation, function: str, *given: str, **named: Any) -> Code:
    keywords = [f"{key}={value!r}" for key, value in named.items()]
    arguments = ", ".join([w.name(op.operands[0], Form.IMAGE), *given, *keywords])
    return Code(f"F.{function}({arguments})", Form.IMAGE)


def conv(w: Writer, op: Operation) -> Code:
    weights, bias = w.filter(operand(op, 1), (0, 3, 1, 2)), w.name(optional(op, 2))
    named = {"dilation": list(op.attrs["dilations"]), "groups": op.attrs["groups"]}
    return image_call(w, op, "conv2d", weights, bias, **window(op), **named)


def conv_transpose(w: Writer, op: Operation) -> Code:
    require(op.attrs["groups"] == 1, op)
    weights, bias = w.filter(operand(op, 1), (3, 0, 1, 2)), w.name(optional(op, 2))
    named = {"dilation": op.attrs["dilations"], "output_padding": op.attrs["output_padding"]}
    return image_call(w, op, "conv_transpose2d", weights, bias, **window(op), **named)


def pool(w: Writer, op: Operation) -> Code:
    require(set(op.attrs["dilations"]) == {1}, op)
    named = {"kernel_size": list(op.attrs["kernel"]), "ceil_mode": op.attrs["ceil"], **window(op)}
    if op.attrs["kind"] == "max":
        return image_call(w, op, "max_pool2d", **named)
    return image_call(w, op, "avg_pool2d", count_include_pad=op.attrs["count_padding"], **named)


def resize(w: Writer, op: Operation) -> Code:
    kind, coordinates, size = op.attrs["kind"], op.attrs["coordinates"], optional(op, 1)
    extent = f"size={w.ints(size)}" if size else f"scale_factor={list(op.attrs['scales'])}"
    if kind == "nearest":
        require(coordinates == "asymmetric" and op.attrs["rounding"] == "floor", op)
        return image_call(w, op, "interpolate", extent)
    require(coordinates != "asymmetric", op)
    corners = coordinates == "align_corners"
    return image_call(w, op, "interpolate", extent, mode=f"bi{kind}", align_corners=corners)


RULES: dict[str, Rule] = {
    rule.__name__.rstrip("_"): rule
    for rule in [
        *(add, div, cast, hard_sigmoid, shape, reshape, unsqueeze, transpose, slice_, concat),
        *(gather, reduce, scan, softmax, layer_norm, matmul, attention),
        *(conv, conv_transpose, pool, resize),
    ]
}
RULES["squeeze"] = movement("{0}.squeeze({axes})")
RULES["broadcast"] = movement("{0}.expand(torch.broadcast_shapes({0}.shape, {1}))", 1)


def code_of(w: Writer, op: Operation) -> Code:
    name = op.name.removeprefix("tensor.")
    if name in RULES:
        return RULES[name](w, op)
    if name in ELEMENTWISE:
        return elementwise(w, op, ELEMENTWISE[name])
    raise Unsupported(op.name)
