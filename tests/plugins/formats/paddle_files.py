"""Writes Paddle's files without Paddle, also those of releases that no longer install."""

import json
import struct
from contextlib import contextmanager

import numpy as np

DTYPE_CODES = {
    "bool": 0, "int16": 1, "int32": 2, "int64": 3, "float16": 4, "float32": 5, "float64": 6,
    "uint8": 20, "int8": 21, "complex64": 23,
}  # fmt: skip
TENSOR, FEED, FETCH, ARRAY = 7, 9, 10, 13


def varint(value):
    value &= 2**64 - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    """One protobuf field, or one for each item of a list."""
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def tensor_description(dtype, shape):
    return field(1, DTYPE_CODES[str(dtype)]) + field(2, list(shape))


def record(array, lod=(), description=None):
    """One tensor of a weights file."""
    description = description or tensor_description(array.dtype, array.shape)
    levels = b"".join(struct.pack(f"<{len(o) + 1}Q", 8 * len(o), *o) for o in lod)
    head = struct.pack("<IQ", 0, len(lod)) + levels + struct.pack("<Ii", 0, len(description))
    return head + description + array.tobytes()


class Model:
    suffix = ""

    def __init__(self):
        self.weights = {}

    def weights_bytes(self):
        return b"".join(record(self.weights[name]) for name in sorted(self.weights))

    def save(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        if self.weights:
            (folder / "model.pdiparams").write_bytes(self.weights_bytes())
        (folder / f"model{self.suffix}").write_bytes(self.graph_bytes())
        return folder / f"model{self.suffix}"


class BlockIndex(int):
    pass


class Variable(str):
    """An attribute that names a variable."""


def legacy_attribute(name, value):
    sample = value[0] if isinstance(value, list) and value else value
    kinds = {BlockIndex: (8, 12), Variable: (13, 17), bool: (6, 10), int: (0, 3), float: (1, 4)}
    if isinstance(value, list):
        kind, number = (4, 7) if isinstance(sample, float) else (3, 6)
    else:
        kind, number = kinds.get(type(value), (2, 5))
    return field(1, name) + field(2, kind) + field(number, value)


class Legacy(Model):
    """A ProgramDesc. Variables that are not declared are float32 and of no shape."""

    suffix = ".pdmodel"

    def __init__(self):
        super().__init__()
        self.blocks = [{"parent": -1, "variables": {}, "operators": []}]
        self.open = 0
        self.columns = {"feed": 0, "fetch": 0}
        self.declare("feed", kind=FEED, persistable=True)
        self.declare("fetch", kind=FETCH, persistable=True)

    def declare(self, name, shape=(), dtype="float32", kind=TENSOR, persistable=False):
        tensor = field(3 if kind == TENSOR else 4, field(1, tensor_description(dtype, shape)))
        kind = field(1, kind) + (tensor if kind in (TENSOR, ARRAY) else b"")
        self.blocks[self.open]["variables"][name] = (
            field(1, name) + field(2, kind) + field(3, persistable)
        )
        return name

    def op(self, kind, inputs, outputs, /, **attributes):
        """Slots map to a name or a list of names. A plain name stands for X or Out."""
        inputs = {"X": inputs} if isinstance(inputs, str) else inputs
        outputs = {"Out": outputs} if isinstance(outputs, str) else outputs
        for names in outputs.values():
            for name in [names] if isinstance(names, str) else names:
                if not any(name in block["variables"] for block in self.blocks):
                    self.declare(name)
        slots = lambda slots: [field(1, slot) + field(2, names) for slot, names in slots.items()]
        self.blocks[self.open]["operators"].append(
            field(1, slots(inputs))
            + field(2, slots(outputs))
            + field(3, kind)
            + field(4, [legacy_attribute(*item) for item in attributes.items()])
        )

    def boundary(self, kind, source, target):
        self.op(kind, source, target, col=self.columns[kind])
        self.columns[kind] += 1

    def feed(self, name, shape, dtype="float32"):
        self.boundary("feed", "feed", self.declare(name, shape, dtype))

    def fetch(self, *names):
        for name in names:
            self.boundary("fetch", name, "fetch")

    def weight(self, name, array):
        self.weights[name] = array
        self.declare(name, array.shape, array.dtype, persistable=True)

    def fill(self, name, shape, value, dtype="float32"):
        self.op(
            "fill_constant", {}, name, shape=shape, dtype=DTYPE_CODES[dtype], str_value=str(value)
        )

    @contextmanager
    def sub_block(self, kind, inputs, **attributes):
        parent, self.open = self.open, len(self.blocks)
        self.blocks.append({"parent": parent, "variables": {}, "operators": []})
        index = BlockIndex(self.open)
        yield
        self.open = parent
        self.op(kind, inputs, {}, sub_block=index, **attributes)

    def loop(self, condition):
        return self.sub_block("while", {"Condition": condition})

    def branch(self, condition):
        return self.sub_block("conditional_block", {"Cond": condition}, is_scalar_condition=True)

    def graph_bytes(self):
        return field(1, [
            field(1, index) + field(2, block["parent"])
            + field(3, list(block["variables"].values())) + field(4, block["operators"])
            for index, block in enumerate(self.blocks)
        ])  # fmt: skip


def tagged(kind, payload):
    return {"#": kind, "D": payload}


def pir_type(shape=(), dtype="float32"):
    name = str(dtype).replace("float", "f").replace("int", "i")
    return tagged("0.t_dtensor", [{"#": f"0.t_{name}"}, list(shape), "NCHW", [], 0])


def pir_attribute(value):
    if isinstance(value, list):
        return tagged("0.a_array", [pir_attribute(item) for item in value])
    kinds = {bool: "bool", int: "i32", float: "f32", str: "str"}
    return value if isinstance(value, dict) else tagged(f"0.a_{kinds[type(value)]}", value)


class Pir(Model):
    """A PIR program. Methods take and give the ids of values."""

    suffix = ".json"

    def __init__(self, version=4):
        super().__init__()
        self.version = version
        self.ops = []
        self.last_id = 0
        self.column = 0

    def new_id(self):
        self.last_id += 1
        return self.last_id

    def op(self, kind, /, *operands, types=None, regions=None, **attributes):
        types = [pir_type()] if types is None else types
        results = [{"%": self.new_id(), "TT": result} for result in types]
        self.ops.append(
            {
                "#": kind if "." in kind else f"1.{kind}",
                "A": [{"N": name, "AT": pir_attribute(v)} for name, v in attributes.items()],
                "I": [{"%": operand} for operand in operands],
                "O": results,
                **({"regions": regions} if regions else {}),
            }
        )
        return results[0]["%"] if results else None

    def data(self, name, shape, dtype="float32"):
        return self.op("data", types=[pir_type(shape, dtype)], name=name)

    def full(self, shape, value, dtype="float32"):
        value = value if isinstance(value, dict) else tagged("0.a_f64", value)
        shape_attribute, name = tagged("1.a_intarray", shape), tagged("1.a_dtype", dtype)
        types = [pir_type(shape, dtype)]
        return self.op("full", types=types, shape=shape_attribute, value=value, dtype=name)

    def weight(self, name, array):
        self.weights[name] = array
        result = {"%": self.new_id(), "TT": pir_type(array.shape, array.dtype)}
        self.ops.append({"#": "p", "A": [0, 1, 1, name], "O": result, "OA": [1, 0, 1]})
        return result["%"]

    def fetch(self, **values):
        for name, value in values.items():
            self.op("fetch", value, name=name, col=self.column)
            self.column += 1

    def region(self, body, arguments=()):
        """`body` takes the ids of arguments of these types and gives the ids to yield."""
        outer, self.ops = self.ops, []
        ids = [-self.new_id() for _ in arguments]
        self.op("2.yield", *body(*ids), types=[])
        inner, self.ops = self.ops, outer
        declared = [{"#": id, "TT": type} for id, type in zip(ids, arguments)]
        return {"#": "region", "blocks": [{"#": "block", "args": declared, "ops": inner}]}

    def document(self):
        block = {"#": "block_0", "args": [], "ops": self.ops}
        return {
            "base_code": {"magic": "pir", "trainable": True, "version": self.version},
            "program": {"regions": [{"#": "region_0", "blocks": [block]}]},
        }

    def graph_bytes(self):
        return json.dumps(self.document(), separators=(",", ":")).encode()


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def affine(kind, columns=3, seed=0):
    """x @ w + b in the format `kind`, Legacy or Pir."""
    model, w, b = kind(), noise(4, columns, seed=seed), noise(columns, seed=seed + 1)
    if kind is Legacy:
        model.feed("x", [-1, 4])
        model.weight("w", w)
        model.weight("b", b)
        model.op("mul", {"X": "x", "Y": "w"}, "product")
        model.op("elementwise_add", {"X": "product", "Y": "b"}, "y", axis=1)
        model.fetch("y")
    else:
        product = model.op("matmul", model.data("x", [-1, 4]), model.weight("w", w))
        model.fetch(y=model.op("add", product, model.weight("b", b)))
    return model
