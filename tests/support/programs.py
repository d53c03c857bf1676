"""Small programs in the text form, and running them."""

import json

import numpy as np

import oarlock

DTYPES = {
    name: np.dtype(code)
    for name, code in {
        "bool": "?",
        "i8": "i1",
        "i16": "i2",
        "i32": "i4",
        "i64": "i8",
        "u8": "u1",
        "u16": "u2",
        "u32": "u4",
        "u64": "u8",
        "f16": "f2",
        "f32": "f4",
        "f64": "f8",
        "c64": "c8",
        "c128": "c16",
    }.items()
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}


def type_text(dtype, dims=()):
    """A dimension of None is unknown."""
    sizes = ",".join("?" if size is None else str(size) for size in dims)
    return f"{DTYPE_NAMES[np.dtype(dtype)]}[{sizes}]"


class Verbatim(str):
    """An attribute that is already in the text form."""


def attribute_text(value):
    if isinstance(value, Verbatim):
        return value
    if isinstance(value, np.dtype):
        return type_text(value)
    return json.dumps(value).replace("Infinity", "inf").replace("NaN", "nan")


class ProgramText:
    """Collects a program's lines and the arrays for its inputs. Values are their names."""

    def __init__(self):
        self.lines = []
        self.inputs = {}

    def __str__(self):
        return "\n".join(self.lines) + "\n"

    def define(self, text, results=1):
        names = [f"%v{len(self.lines)}_{index}" for index in range(results)]
        self.lines.append(f"{', '.join(names)} = {text}")
        return names

    def input(self, array, dims=None):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = array
        declared = type_text(array.dtype, array.shape if dims is None else dims)
        return self.define(f'builtin.input {{name = "{name}"}} : {declared}')[0]

    def constant(self, array):
        declared = type_text(array.dtype, array.shape)
        return self.define(f'builtin.constant x"{array.tobytes().hex()}" : {declared}')[0]

    def op(self, name, operands, attributes=None, results=1):
        """Gives a list of results. An omitted operand is None."""
        listed = ", ".join(operand or "none" for operand in operands)
        pairs = [f"{key} = {attribute_text(value)}" for key, value in (attributes or {}).items()]
        return self.define(f"{name}({listed})" + f" {{{', '.join(pairs)}}}" * bool(pairs), results)

    def output(self, *values):
        for value in values:
            self.lines.append(f'builtin.output({value}) {{name = "y{len(self.lines)}"}}')


def reference_session(program, threads=1):
    """Runs exactly what is written: no pass rewrites it."""
    model = program if isinstance(program, oarlock.Program) else str(program).encode()
    return oarlock.Session(model, "reference", threads, options={"passes": "off"})


def run_on_reference(program, inputs=()):
    return list(reference_session(program).run(inputs).values())
