import random

import numpy as np
import pytest

import oarlock

EVERYTHING = r"""attribute "odd name" = (1, "a", (), f32[])
attribute revision = 3
parameter "w" : f32[2] = x"0000803f00000040"
parameter "declared \"only\"\x0a" : !some.dense<f32[?,3], 0>
%0 = builtin.input {loose = false, name = "x"} : f32[?,2]
%1 = builtin.get_parameter {name = "w"} : f32[2]
%2 = builtin.constant [0.1, -0.0, inf, 1e-45, 3.4028235e+38] : f32[5]
%3 = builtin.constant x"0100c07f" : f32[]
%4 = builtin.constant [-9223372036854775808, 9223372036854775807] : i64[2]
%5 = builtin.constant [true, false] : bool[2]
%6 = builtin.constant [] : u8[0,3]
%7, %8 = other.op(%0, none, %1) {b = true, f = 1.0, fs = floats[], "i j" = [], t = list<f16[]>} region(%9: f32[]) {
  %10 = "no dialect"(%9, %2) region() {
  } : !some.thing @ "层 1"
  builtin.yield(%10)
} : f32[?], list<bf16[1]>
builtin.output(%7) {name = "y"}
"""  # noqa: E501


def parse(text):
    return oarlock.load_program(text.encode())


def test_text_prints_as_it_was_read():
    assert str(parse(EVERYTHING)) == EVERYTHING


def test_a_byte_order_mark_crlf_and_comments_change_nothing():
    typed = "\ufeff// A comment\n" + EVERYTHING.replace("\n", "  // another\r\n")
    assert str(parse(typed)) == EVERYTHING


def test_a_saved_program_keeps_the_elements_that_text_elides(tmp_path):
    values = np.random.default_rng(0).standard_normal(100).astype(np.float32)
    program = parse(
        f'%c = builtin.constant x"{values.tobytes().hex()}" : f32[100]\n'
        'builtin.output(%c) {name = "y"}'
    )
    with pytest.raises(oarlock.Error, match="elided"):
        oarlock.Session(parse(str(program)))
    program.save(tmp_path / "m.oir")
    assert np.array_equal(oarlock.Session(tmp_path).run([])["y"], values)


X = '%x = builtin.input {name = "x"} : f32[2]\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (X + "%y = tensor.add(%x, %z)", "line 2, column 21: %z is not defined"),
        (X + "%x = tensor.abs(%x)", "%x is defined twice"),
        (X + "%y = tensor.add(%x)", "line 2, column 1: tensor.add: the operand 'b' is missing"),
        (X + "%y = tensor.abs(%x, %x)", "takes at most 1 operands"),
        (X + "%y = tensor.abs(%x) {fast = true}", "has no attribute 'fast'"),
        (X + "%y = tensor.softmax(%x)", "the attribute 'axis' is missing"),
        (X + '%y = tensor.softmax(%x) {axis = "0"}', "'axis' must be of kind int"),
        (X + "%y, %z = tensor.abs(%x)", "has 1 results, not 2"),
        (X + "%y = some.thing(%x)", "no loaded plugin defines"),
        (X + X.replace("%x", "%y"), "the name 'x' is used twice"),
        (X + "builtin.yield(%x)", "may only end a region"),
        (X + "a.b region { %y = tensor.abs(%x) }\na.b(%y)", "%y is not defined"),
        ('%w = builtin.get_parameter {name = "w"} : f32[]', "there is no parameter 'w'"),
        ("%c = builtin.constant [1, 2] : f32[3]", "has 3 elements, not 2"),
        ("%c = builtin.constant [128] : i8[]", "128 does not fit in i8"),
        ('%c = builtin.constant x"00" : f32[]', "has 4 bytes, not 1"),
        ('%c = builtin.constant x"0102" : bool[2]', "a bool is 0 or 1, not 2"),
        (
            'parameter "w" : bool[] = x"ff"\n%w = builtin.get_parameter {name = "w"}',
            "a bool is 0 or 1, not 255",
        ),
        ("%c = builtin.constant [0] : f32[9999999999,9999999999]", "too large"),
        (f"%c = a.b : f32[0,?,{2**47}]", "too large"),
        ("%c = a.b : f32[-2]", "negative dimension"),
        (f"%c = builtin.constant [0] : f32[{2**26 + 1}]", "pass the limit of 256 MiB"),
        ("%c = a.b : f32[" + "1," * 12 + "1]", "above the limit of 12"),
        (X + "a.b region {" * 10000, "nest deeper than the limit"),
        (X + "a.b {x = " + "(" * 10000, "nest deeper than the limit"),
        ("oir 2", "version 2 of the text form"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_explained(text, message):
    with pytest.raises(oarlock.Error) as caught:
        parse(text)
    assert message in str(caught.value)


def test_damaged_text_is_refused_or_prints_stably():
    rng = random.Random(0)
    accepted = 0
    for _ in range(3000):
        at = rng.randrange(len(EVERYTHING))
        typo = rng.choice(["", *'%"\\(){}[]<>,:=-.019x !?'])
        try:
            text = str(parse(EVERYTHING[:at] + typo + EVERYTHING[at + rng.randrange(3) :]))
        except oarlock.Error:
            continue
        accepted += 1
        assert str(parse(text)) == text
    assert accepted > 100


def test_a_wrong_type_in_a_file_is_not_believed():
    text = X + '%y = tensor.abs(%x) : i64[1000]\nbuiltin.output(%y) {name = "y"}'
    y = oarlock.Session(parse(text)).run([np.float32([-1, 2])])["y"]
    assert y.dtype == np.float32 and y.tolist() == [1, 2]


def test_a_failure_without_results_reads_back():
    text = X + 'builtin.fail {message = "no"}\n'
    assert str(parse(str(parse(text)))).endswith('\nbuiltin.fail {message = "no"}\n')
