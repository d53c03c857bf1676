"""Small programs in the text form: each operator, what passes match, and control flow."""

import re
import sys

import numpy as np

import oarlock
from project import ROOT
from running import COUNT_UP
from support.programs import DTYPES
from support.samples import CONSTANT_WEIGHTS, DYNAMIC_INPUTS, samples_of

sys.path += [str(ROOT / "tests" / name) for name in ("backends/cpu", "plugins/passes", "runtime")]

from cpu_cases import FAMILIES, Case
from pass_checks import spelled_out
from random_graphs import RandomGraph
from test_recognition import GELU_END, RELU6, VARIANCE, formula
from test_text_form import EVERYTHING

DIALECTS = ("tensor.", "quant.", "cpu.")
MOST_ELEMENTS = 6000

FORMULAS = [
    f"{RELU6}; m = mul(x, r); y = div(m, 6)",
    "n = neg(x); e = exp(n); d = add(e, 1); y = div(x, d)",
    f"c = pow(x, 3); k = mul(c, 0.044715); s = add(x, k); u = mul(s, 0.7978846); {GELU_END}",
    f"{VARIANCE}; e = add(v, 0.01); r = sqrt(e); n = div(d, r); y = mul(n, 3)",
    "s = matmul(x, x) {transpose_b = true}; t = mul(s, 0.5); m = add(t, s); "
    "p = softmax(t) {axis = 1}; y = matmul(p, x)",
    "e = exp(x); a = add(x, e); y = layer_norm(a) {axis = 1, epsilon = 0.1}",
]

LISTS = """
%x = input : f32[?,3]
%turns = input : i64[]
%zero = constant [0] : i64[]
%one = constant [1] : i64[]
%go = less(%zero, %turns)
%start = list(%x, %x) {element = f32[?,3]}
%count, %all = while(%go, %zero, %start) region(%i: i64[], %rows: list<f32[?,3]>) {
  %row = list_get(%rows, %i)
  %size = list_size(%rows)
  %scale = exp(%x)
  %new = mul(%row, %scale)
  %longer = list_set(%rows, %size, %new)
  %j = add(%i, %one)
  %again = less(%j, %turns)
  yield(%again, %j, %longer)
}
%changed = list_set(%all, %zero, %x)
%joined = list_concat(%changed) {axis = 0}
%stacked = list_concat(%start) {axis = 2, stack = true}
%first = list_get(%start, %one)
output(%joined)
output(%stacked)
output(%first)
"""

BRANCHES = """
%x = input : f32[?,?]
%go = input : bool[1]
%yes = constant [true] : bool[]
%fixed = constant [0.5] : f32[2,3]
%flat = constant [6] : i64[1]
%z = if(%yes) region {
  yield(%fixed)
} region {
  %never = builtin.fail {message = "no"} : f32[2,3]
  yield(%never)
}
%y, %same = if(%go) region {
  %sizes = shape(%x)
  %like = reshape(%z, %sizes)
  %row = reshape(%like, %flat)
  yield(%row, %x)
} region {
  %small = if(%go) region {
    %ones = constant [1.0] : f32[6]
    yield(%ones)
  } region {
    %twos = constant [2.0] : f32[6]
    yield(%twos)
  }
  yield(%small, %x)
}
output(%y)
output(%same)
"""

FUNCTIONS = """oir 1
parameter "w" : f32[2] = x"0000803f00000040"
parameter "state" : i64[2] = x"0100000000000000ffffffffffffffff"
func.func {name = "inner"} region(%v: f32[?,2], %go: bool[]) {
  %w = builtin.get_parameter {name = "w"}
  %r = tensor.if(%go) region {
    %m = tensor.mul(%v, %w) @ "scale"
    builtin.yield(%m)
  } region {
    builtin.yield(%v)
  }
  builtin.yield(%r)
}
func.func {name = "outer"} region(%v: f32[?,?]) {
  %go = builtin.constant [true] : bool[]
  %a = func.call(%v, %go) {callee = "inner"} @ "first"
  %b = func.call(%a, %go) {callee = "inner"} : f32[?,2]
  builtin.yield(%b, %a)
}
%x = builtin.input {name = "x", loose = true} : f32[3,2]
%y, %z = func.call(%x) {callee = "outer"} @ "block"
%old = builtin.get_parameter {name = "state"}
%shaped = tensor.reshape(%y, %old)
%new = tensor.shape(%z)
builtin.set_parameter(%new) {name = "state"}
%read = builtin.get_parameter {name = "state"}
%back = tensor.reshape(%shaped, %read)
builtin.output(%shaped) {name = "y", squeeze = [0]}
builtin.output(%back) {name = "z"}
"""


def with_digits(text):
    """Floats become one that fills the tensor, whose sizes can then change; integers, digits."""

    def rewrite(match):
        values = np.frombuffer(bytes.fromhex(match[1]), DTYPES[match[2]])
        is_filled = values.dtype.kind == "f" and values.size > 1
        digits = "[0.5]" if is_filled else str(values.tolist()).lower()
        return f"constant {digits} : {match[2]}"

    return re.sub(r'constant x"(\w*)" : (\w+)', rewrite, text)


def is_small(text):
    shapes = re.findall(r": \w+\[([\d,?]+)\]", text)
    sizes = [np.prod([int(dim) for dim in re.findall(r"\d+", shape)]) for shape in shapes]
    return max(sizes, default=0) <= MOST_ELEMENTS


def operator_samples():
    for operator in oarlock.operators():
        if not operator.name.startswith(DIALECTS):
            continue
        for index, sample in enumerate(samples_of(operator)):
            # The samples of an elementwise operator differ mostly in their values.
            if index == 0 or not re.fullmatch("x|a, b", operator.signature):
                yield str(sample.program(CONSTANT_WEIGHTS))
            if index == 0 and operator.name != "cpu.conv_chain":
                yield str(sample.program(DYNAMIC_INPUTS))


def cpu_cases():
    """Each as it is written, and the first of a family also as the cpu backend fuses it."""
    for name, family in FAMILIES.items():
        texts = []
        for index in range(min(family.count, 20)):
            if not (case := Case(name, index)).large:
                family.build(case)
                texts.append(with_digits(str(case.program)))
        for text in sorted(filter(is_small, texts), key=len)[:4]:
            yield text
            fused = str(oarlock.optimize(text.encode(), "cpu"))
            if "= cpu." in fused:
                yield fused.replace("constant elided", "constant [1]")


def programs():
    graphs = [RandomGraph(seed, steps=3 + seed % 6).text for seed in range(80)]
    abridged = [LISTS, BRANCHES, *map(formula, FORMULAS), *graphs]
    texts = [*operator_samples(), *map(spelled_out, abridged), *cpu_cases()]
    return [*map(with_digits, texts), FUNCTIONS, COUNT_UP, EVERYTHING]
