"""Seeded programs made of what the passes rewrite, with some dimensions hidden from them."""

import math
import random
from typing import NamedTuple

from pass_checks import window


class Node(NamedTuple):
    name: str
    shape: tuple[int, ...]


class RandomGraph:
    """Each `add_` method tries to extend the graph from the node that it is given."""

    def __init__(self, seed, steps):
        self.random = random.Random(seed)
        self.lines, self.nodes, self.inputs, self.used = [], [], [], set()
        self.input([self.random.choice([1, 2, 2, 3, 4]) for _ in range(4)])
        moves = [getattr(self, name) for name in dir(self) if name.startswith("add_")]
        moves += [self.add_transpose, self.add_conv, self.add_affine, self.add_binary] * 2
        for _ in range(steps):
            recent = self.nodes[-2:] if self.chance(0.8) else self.nodes
            node = self.random.choice(moves)(self.random.choice(recent))
            if node and node.shape and math.prod(node.shape) <= 1000:
                self.nodes.append(node)
        ends = [node for node in self.nodes if node.name not in self.used or self.chance(0.03)]
        self.text = "\n".join(self.lines + [f"output({node.name})" for node in ends])

    def chance(self, probability):
        return self.random.random() < probability

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def op(self, name, operands, shape, attrs=""):
        names = [item.name if isinstance(item, Node) else item for item in operands]
        self.used.update(names)
        return Node(self.emit(f"{name}({', '.join(names)}) {attrs}"), tuple(shape))

    def input(self, shape):
        dims = ",".join("?" if self.chance(0.5) else str(dim) for dim in shape)
        self.inputs.append(tuple(shape))
        self.nodes.append(Node(self.emit(f"input : f32[{dims}]"), tuple(shape)))
        return self.nodes[-1]

    def ints(self, values):
        return self.emit(f"constant {list(values)} : i64[{len(values)}]")

    def weights(self, shape):
        return self.emit(f"constant random : f32{list(shape)}")

    def axis(self, x):
        return self.random.randrange(len(x.shape))

    def transpose(self, x, perm):
        return self.op("transpose", [x], [x.shape[axis] for axis in perm], f"{{perm = {perm}}}")

    def smaller_shape(self, shape):
        dims = [dim if self.chance(0.4) else 1 for dim in shape]
        return dims[self.random.randint(0, len(dims)) if self.chance(0.5) else 0 :]

    def add_transpose(self, x):
        perm = self.random.sample(range(len(x.shape)), len(x.shape))
        if len(perm) == 4 and self.chance(0.7):
            perm = self.random.choice([[0, 2, 3, 1], [0, 3, 1, 2]])
        return self.transpose(x, perm)

    def add_unary(self, x):
        name = self.random.choice(["relu", "tanh", "sigmoid", "neg", "abs", "hard_swish"])
        return self.op(name, [x], x.shape)

    def add_affine(self, x):
        shape = self.random.choice([[], [1], x.shape[-1:], self.smaller_shape(x.shape)])
        name = self.random.choice(["add", "sub", "mul", "div", "max"])
        operands = [x, self.weights(shape)]
        return self.op(name, operands[:: -1 if name != "div" and self.chance(0.3) else 1], x.shape)

    def add_binary(self, x):
        def fits(node):
            pairs = zip(node.shape[::-1], x.shape[::-1])
            return len(node.shape) <= len(x.shape) and all(a in (1, b) for a, b in pairs)

        other = self.random.choice([node for node in self.nodes if fits(node)])
        if self.chance(0.1):
            other = self.input(self.smaller_shape(x.shape) or [1])
        name = self.random.choice(["add", "add", "sub", "mul", "min"])
        if name == "mul":  # Repeated squaring would leave no digits to compare.
            other = self.op("tanh", [other], other.shape)
        return self.op(name, self.random.sample([x, other], 2), x.shape)

    def conv(self, x, outputs, groups):
        kernel = [self.random.choice([1, 1, 3]) for _ in range(2)]
        pads = [size // 2 for size in kernel] * 2
        operands = [x, self.weights([outputs, *kernel, x.shape[3] // groups])]
        operands += [self.weights([outputs])] * self.chance(0.5)
        return self.op("conv", operands, [*x.shape[:3], outputs], window(pads, groups=groups))

    def add_conv(self, x):
        if len(x.shape) != 4:
            return None
        channels_first = self.chance(0.6)
        x = self.transpose(x, [0, 2, 3, 1]) if channels_first else x
        groups = self.random.choice([1, 1, x.shape[3]])
        outputs = x.shape[3] if groups > 1 or self.chance(0.5) else self.random.randint(1, 5)
        y = self.conv(x, outputs, groups)
        if self.chance(0.2):
            y = self.op("add", [y, self.conv(x, outputs, groups)], y.shape)
        return self.transpose(y, [0, 3, 1, 2]) if channels_first else y

    def add_matmul(self, x):
        if len(x.shape) < 2:
            return None
        outputs, flag = self.random.randint(1, 4), self.chance(0.5)
        weights = self.weights([x.shape[-1], outputs][:: -1 if flag else 1])
        attrs = f"{{transpose_b = {str(flag).lower()}}}"
        return self.op("matmul", [x, weights], [*x.shape[:-1], outputs], attrs)

    def add_concat(self, x):
        axis = self.axis(x)
        rest = lambda node: (len(node.shape), node.shape[:axis], node.shape[axis + 1 :])
        other = self.random.choice([node for node in self.nodes if rest(node) == rest(x)])
        shape = list(x.shape)
        shape[axis] += other.shape[axis]
        return self.op("concat", [x, other], shape, f"{{axis = {axis}}}")

    def add_slice(self, x):
        axis, shape = self.axis(x), list(x.shape)
        start = self.random.randrange(shape[axis])
        end = self.random.randint(start + 1, shape[axis])
        shape[axis] = end - start
        bounds = [self.ints([bound]) for bound in (start, end, 1)]
        part = self.op("slice", [x, *bounds], shape, f"{{axes = [{axis}]}}")
        if self.chance(0.7):
            return part
        operands = [x, self.add_unary(part), *bounds]
        return self.op("update_slice", operands, x.shape, f"{{axes = [{axis}]}}")

    def add_pad(self, x):
        rank = len(x.shape)
        pads = [int(self.chance(0.25)) for _ in range(2 * rank)]
        shape = [dim + pads[axis] + pads[axis + rank] for axis, dim in enumerate(x.shape)]
        mode = self.random.choice(["constant", "edge"])
        return self.op("pad", [x, self.ints(pads)], shape, f'{{mode = "{mode}"}}')

    def add_reduce(self, x):
        axes, keep = sorted({self.axis(x), self.axis(x)}), self.chance(0.6)
        shape = [1 if a in axes else dim for a, dim in enumerate(x.shape) if keep or a not in axes]
        kind = self.random.choice(["mean", "max"])
        attrs = f'{{kind = "{kind}", axes = {axes}, keep_dims = {str(keep).lower()}}}'
        return self.op("reduce", [x], shape, attrs)

    def add_softmax(self, x):
        return self.op("softmax", [x], x.shape, f"{{axis = {self.axis(x)}}}")

    def add_unit_axis(self, x):
        axis = self.axis(x)
        before, after, attrs = x.shape[:axis], x.shape[axis:], f"{{axes = [{axis}]}}"
        if after[0] == 1:
            return self.op("squeeze", [x], before + after[1:], attrs)
        return self.op("unsqueeze", [x], (*before, 1, *after), attrs) if len(x.shape) < 5 else None

    def size_list(self, x, shape, zero_copies, may_infer):
        """`shape` as a mix of numbers, 0, -1 and dimensions that are read from any node."""
        entries = []
        for axis, size in enumerate(shape):
            sources = [node for node in [x, x, *self.nodes[-4:]] if size in node.shape]
            if zero_copies and x.shape[axis : axis + 1] == (size,) and self.chance(0.7):
                entries.append(self.ints([0]))
            elif may_infer and self.chance(0.3):
                entries.append(self.ints([-1]))
                may_infer = False
            elif sources and self.chance(0.5):
                source = self.random.choice(sources)
                dims = self.emit(f"shape({source.name})")
                index = self.ints([source.shape.index(size)])
                entries.append(self.emit(f"gather({dims}, {index}) {{axis = 0}}"))
            else:
                entries.append(self.ints([size]))
        return self.emit(f"concat({', '.join(entries)}) {{axis = 0}}")

    def add_reshape(self, x):
        axis, shape = self.axis(x), list(x.shape)
        if self.chance(0.2):
            self.random.shuffle(shape)
        elif len(shape) > 4 or self.chance(0.5):
            shape[axis : axis + 2] = [math.prod(shape[axis : axis + 2])]
        else:
            factor = self.random.choice([n for n in (1, 2, 3) if shape[axis] % n == 0])
            shape[axis : axis + 1] = [factor, shape[axis] // factor]
        zero_copies = self.chance(0.6)
        sizes = self.size_list(x, shape, zero_copies, may_infer=True)
        return self.op(
            "reshape", [x, sizes], shape, f"{{zero_copies = {str(zero_copies).lower()}}}"
        )

    def add_broadcast(self, x):
        shape = [dim if dim > 1 else self.random.randint(1, 3) for dim in x.shape]
        return self.op("broadcast", [x, self.size_list(x, shape, False, may_infer=False)], shape)

    def add_loop(self, x):
        """Two turns, whose body has an invariant and reads a value from outside."""
        zero, one, two = (self.emit(f"constant [{number}] : i64[]") for number in range(3))
        start = self.emit(f"less({zero}, {two})")
        perm = self.random.sample(range(len(x.shape)), len(x.shape))
        y = f"%y{len(self.lines)}"
        self.lines.append(
            f"{y}_count, {y} = while({start}, {zero}, {x.name}) "
            f"region(%turn: i64[], %state: f32[{','.join('?' * len(x.shape))}]) {{"
        )
        turn = self.emit(f"add(%turn, {one})")
        state = self.transpose(Node("%state", x.shape), perm)
        state = self.op("add", [state, self.add_unary(self.transpose(x, perm))], state.shape)
        state = self.transpose(state, [perm.index(axis) for axis in range(len(perm))])
        self.lines.append(f"yield({self.emit(f'less({turn}, {two})')}, {turn}, {state.name})\n}}")
        return Node(y, x.shape)
