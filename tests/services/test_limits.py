"""A graph past a limit is refused, with the limit's name, in little memory."""

import os
import resource

import pytest

import oarlock
from plugins.formats.paddle_files import field, varint
from running import DIGITS_MODEL, command
from support.oar_files import sealed
from support.sanitizer import IS_SANITIZED

MAX_OPERATORS = 500_000
MIB = 1 << 20


def pir(count):
    operators = b",".join([b'{"#":"1.seed","A":[],"I":[],"O":[]}'] * count)
    program = b'{"regions":[{"blocks":[{"args":[],"ops":[' + operators + b"]}]}]}"
    return b'{"base_code":{"magic":"pir","version":4},"program":' + program + b"}"


def legacy(count):
    return field(1, b"\x08\x00\x10\x00" + field(4, field(3, b"seed")) * count)


def legacy_blocks(count):
    """Each but the first needs an operator to belong to."""
    return legacy(0) + field(1, b"") * count


def pir_with_escapes(count):
    return pir(count).replace(b'"O"', rb'"\u004f"')


def onnx(count):
    return b"\x08\x08" + field(7, field(1, field(4, b"Constant")) * count)


def onnx_in_a_branch(count):
    branch = field(6, field(1, field(4, b"Constant")) * (count - 1))
    return b"\x08\x08" + field(7, field(1, field(5, branch)))


def text(count):
    return b"oir 1\n" + b"some.thing\n" * count


def oar(count):
    """Six empty lists come before the operators."""
    return sealed(bytes(6) + varint(count) + bytes(6 * count))


def refusal(file):
    def cap_memory():
        # ASan reserves terabytes.
        if not IS_SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))

    message = command("inspect", file, status=1, preexec_fn=cap_memory).stderr
    assert str(file) in message
    return message


@pytest.mark.parametrize(
    "write",
    [
        pir,
        pytest.param(pir_with_escapes, marks=pytest.mark.slow),
        legacy,
        legacy_blocks,
        onnx,
        onnx_in_a_branch,
        text,
        oar,
    ],
)
def test_too_many_operators(tmp_path, write):
    (file := tmp_path / "graph").write_bytes(write(MAX_OPERATORS + 1))
    assert f"more operators than the limit of {MAX_OPERATORS}" in refusal(file)


def test_a_text_is_counted_before_it_is_built(tmp_path):
    (file := tmp_path / "graph.oir").write_bytes(b"%a = some.thing(%ghost)\n" * (MAX_OPERATORS + 1))
    assert "more operators than the limit" in refusal(file)


@pytest.mark.parametrize(
    "line", [b"// %a = b\n", b"  %a, // =\n", b"%a) {b = 1}\n", b"%a: f32[]) { %b = c\n"]
)
def test_other_lines_are_not_counted(tmp_path, line):
    (file := tmp_path / "graph.oir").write_bytes(b"oir 1 ?\n" + line * (MAX_OPERATORS + 1))
    assert "line 1, column 7" in refusal(file)


DEEP = 1_000_000


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (lambda: b"oir 1\n" + b"some.thing region {" * DEEP, "deeper than the limit of 64"),
        (lambda: b"%a = some.thing : " + b"list<" * DEEP, "deeper than the limit of 64"),
        (lambda: b"%a = some.thing : f32[" + b"1," * DEEP + b"1]", "limit on rank is 12"),
        (
            lambda: pir(0).replace(b'"ops":[', b'"ops":[' + b"[" * DEEP + b"]" * DEEP),
            "deeper than the limit of 1024",
        ),
    ],
    ids=["regions", "types", "rank", "json"],
)
def test_too_deep_or_too_many_axes(tmp_path, contents, words):
    (file := tmp_path / "graph").write_bytes(contents())
    assert words in refusal(file)


@pytest.mark.slow
def test_as_many_operators_as_the_limit_are_saved_but_no_more(tmp_path):
    program = oarlock.load_program(text(MAX_OPERATORS))
    program.save(file := tmp_path / "graph.oar")
    assert len(oarlock.load_program(file).operations) == MAX_OPERATORS
    with program.edit() as builder:
        builder.constant(1.0)
    with pytest.raises(oarlock.Error, match="would not load again"):
        program.save(file)


@pytest.mark.parametrize(
    ("suffix", "limit"),
    [(".json", 512), (".pdmodel", 512), (".onnx", 2047), (".oar", 8192), (".oir", 8192)],
)
def test_too_large_a_file(tmp_path, suffix, limit):
    oarlock.load_program(DIGITS_MODEL).save(file := tmp_path / f"model{suffix}")
    os.truncate(file, (limit + 1) * MIB)
    assert f"larger than the limit of {limit} MiB" in refusal(file)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".json", ".pdmodel"])
def test_too_large_a_graph_does_not_replace_a_model(tmp_path, suffix):
    program = oarlock.load_program(DIGITS_MODEL)
    program.save(file := tmp_path / f"model{suffix}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with program.edit() as builder:
        builder.input("x" * 513 * MIB, oarlock.ir.TensorType("float32", (1,)))
    with pytest.raises(oarlock.Error, match="larger than the limit of 512 MiB"):
        program.save(file)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
