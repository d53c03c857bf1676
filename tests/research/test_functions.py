"""Functions, calls and the inliner."""

import numpy as np
import pytest
from research_support import VECTOR, X, names, only, program, run, text

import oarlock
from oarlock import ir


def function(name, body, argument="%v: f32[?]"):
    return f'func.func {{name = "{name}"}} region({argument}) {{\n{body}\nbuiltin.yield(%r)\n}}\n'


def call(result, callee, operand):
    return f'{result} = func.call({operand}) {{callee = "{callee}"}} : f32[?]\n'


DOUBLE = function("double", '%r = tensor.add(%v, %v) @ "sum"')


def tower(height, calls):
    """Each function calls the one below it this many times."""
    functions = [function("f0", "%r = tensor.neg(%v)")]
    for level in range(1, height + 1):
        first = call("%a", f"f{level - 1}", "%v") if calls == 2 else ""
        functions.append(
            function(f"f{level}", first + call("%r", f"f{level - 1}", "%a" if first else "%v"))
        )
    return text(call("%y", f"f{height}", "%x"), "".join(functions))


@pytest.mark.parametrize("passes", ["on", "off"])
def test_calls_are_inlined_wherever_their_function_is_defined(passes):
    twice = function("twice", call("%a", "double", "%v") + call("%r", "double", "%a"))
    model = text(call("%y", "twice", "%x") + DOUBLE, twice)
    assert np.array_equal(run(model, passes=passes), X * 4)
    assert names(oarlock.run_passes(model, ["inline"])) == ["tensor.add"] * 2


def test_a_call_takes_its_types_from_an_earlier_function_and_prefixes_layer_names():
    model = program('%y = func.call(%x) {callee = "double"} @ "block1"', DOUBLE)
    assert only(model.body, "func.call").result.type == VECTOR
    assert [step.location for step in oarlock.Session(model).placement] == ["block1/sum"]


def test_a_long_layer_name_keeps_its_end():
    model = program(f'%y = func.call(%x) {{callee = "double"}} @ "{"a" * 9999}"', DOUBLE)
    assert [step.location for step in oarlock.Session(model).placement] == ["a" * 508 + "/sum"]


def test_a_function_reads_parameters_holds_control_flow_and_is_called_in_a_region():
    body = """%w = builtin.get_parameter {name = "w"}
    %go = builtin.constant [true] : bool[]
    %r = tensor.if(%go) region { %m = tensor.mul(%v, %w) builtin.yield(%m) }
                        region { builtin.yield(%v) }"""
    before = 'parameter "w" : f32[1] = x"00004040"\n' + function("f", body)
    branch = f"region {{ {call('%c', 'f', '%x')} builtin.yield(%c) }}"
    main = f"%no = builtin.constant [false] : bool[]\n%y = tensor.if(%no) {branch} {branch}"
    assert np.array_equal(run(text(main, before), passes="off"), X * 3)
    with pytest.raises(oarlock.Error, match="'w' is written"):
        run(text(main + '\nbuiltin.set_parameter(%x) {name = "w"}', before))


def test_a_call_is_differentiated():
    backward = oarlock.differentiate(program(call("%y", "double", "%x"), DOUBLE))
    assert np.array_equal(list(oarlock.Session(backward).run([X, X]).values())[-1], X * 2)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            text(call("%y", "f", "%x"), function("f", call("%r", "f", "%v"))),
            r"recursive \(f -> f\)",
        ),
        (
            text(
                call("%y", "f", "%x"),
                function("f", call("%r", "g", "%v")) + function("g", call("%r", "f", "%v")),
            ),
            r"recursive \(f -> g -> f\)",
        ),
        (tower(60, calls=2), "would make .* operations; the option inline.max_operations allows"),
        (tower(5000, calls=1), "deeper than the limit of 64"),
        (text(call("%y", "double", "%x"), DOUBLE * 2), "'double' is defined twice"),
        (text(call("%y", "double", "%x, %x"), DOUBLE), "has 1 arguments, not 2"),
        (
            text(call("%y", "f", "%x"), function("f", "%r = tensor.neg(%v)", "%v: i64[?]")),
            r"argument 0 of the function 'f' is i64\[\?\], not f32",
        ),
        (text(function("f", "%r = tensor.neg(%x)") + call("%y", "f", "%x")), "which is isolated"),
        (
            text(
                call("%y", "f", "%x"),
                function(
                    "f", "%r = tensor.neg(%v)" + DOUBLE.replace("%v", "%u").replace("%r", "%s")
                ),
            ),
            "inside a region",
        ),
        (text('%y = func.call(%x) {callee = "later"}'), "result types must be given"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_what_cannot_be_inlined_is_refused(model, message):
    with pytest.raises(oarlock.Error, match=message):
        oarlock.Session(model)


def test_the_limit_on_growth_is_an_option():
    assert names(oarlock.run_passes(tower(6, calls=2), ["inline"])) == ["tensor.neg"] * 64
    with pytest.raises(oarlock.Error, match="allows 100"):
        oarlock.Session(tower(6, calls=2), options={"inline.max_operations": 100})


def test_another_dialect_has_calls_of_its_own_and_pins_an_operation():
    macro = ir.Dialect("macro")
    macro.declare("define", "; label: string -> none {body}", traits=["isolated"])
    macro.declare("use", "x; label: string", traits=[])
    macro.operator("x", name="once")(lambda x: x)

    @macro.interface("InlinerInterface")
    class Inliner:
        def function_name(self, op):
            return op.attrs["label"] if op.name == "macro.define" else None

        def callee(self, op):
            return op.attrs["label"] if op.name == "macro.use" else None

        def may_inline(self, op):
            return op.name != "macro.once"

    mixed = function("m", call("%r", "double", "%v")).replace(
        "func.func {name", "macro.define {label"
    )
    assert np.array_equal(
        run(text('%y = macro.use(%x) {label = "m"} : f32[?]', DOUBLE + mixed)), X * 2
    )

    pinned = function("pinned", call("%a", "double", "%v") + "%r = macro.once(%a)")
    outer = function("outer", call("%r", "pinned", "%v"))
    model = text(call("%y", "outer", "%x"), DOUBLE + pinned + outer)
    inlined = oarlock.run_passes(model, ["inline"])
    assert names(inlined) == ["func.func", "tensor.add", "macro.once", "func.call"]
    with pytest.raises(oarlock.Error, match="the call of 'pinned' is not inlined"):
        oarlock.Session(model)
