"""The .oar format."""

import random
from pathlib import Path

import numpy as np
import pytest
from research_support import X, names, only, program, run, text

import oarlock
from oarlock import ir
from project import corpus_model
from running import DIGITS_MODEL, DIGITS_SAMPLE, command
from support.oar_files import HEADER, MAGIC, sealed

VERSION_1 = Path(__file__).with_name("version_1.oar")


@pytest.fixture
def saved(tmp_path):
    def save(model, name="m.oar"):
        model.save(tmp_path / name)
        return (tmp_path / name).read_bytes()

    return save


def test_a_file_of_version_1_opens_and_runs():
    x = np.float32([[1, 0, -1], [1, 2, 3], [1, 1, 1]])
    assert run(VERSION_1, x).tolist() == [[0, 0], [20, 20], [9, 12]]
    source = oarlock.load_program(VERSION_1.with_suffix(".oir"))
    assert str(oarlock.load_program(VERSION_1)) == str(source)


@pytest.mark.parametrize("name", ["ppocr_cls", "while_if_legacy", "while_if_pir", "bilstm_pir"])
def test_a_real_model_loses_nothing(name, saved):
    model = oarlock.load_program(corpus_model(name))
    stored = saved(model)
    again = oarlock.load_program(stored)
    assert saved(again, "b.oir") == saved(model, "a.oir") and saved(again) == stored
    assert saved(again, "b.json") == saved(model, "a.json")


@pytest.mark.parametrize("is_optimised", [False, True])
def test_a_session_and_the_command_load_it(is_optimised, tmp_path):
    command(
        *(
            ["opt", "-o", tmp_path / "m.oar", DIGITS_MODEL]
            if is_optimised
            else ["convert", DIGITS_MODEL, tmp_path / "m.oar"]
        )
    )
    assert ("cpu.conv_chain" in names(oarlock.load_program(tmp_path))) == is_optimised
    image = np.load(DIGITS_SAMPLE)
    assert np.array_equal(run(tmp_path, image), run(DIGITS_MODEL, image))


def test_unknown_operators_and_omitted_operands_are_carried_along(saved):
    model = program(
        "%y, %z = unheard.of(none, %x) {a = 1} region(%i: i8[]) {} : f32[?], !unheard.t"
    )
    assert str(oarlock.load_program(saved(model))) == str(model)


def test_every_truncation_and_every_changed_byte_is_noticed():
    whole = VERSION_1.read_bytes()
    for size in range(len(MAGIC), len(whole)):
        with pytest.raises(oarlock.Error, match="truncated"):
            oarlock.load_program(whole[:size])
    for index in range(len(whole)):
        with pytest.raises(oarlock.Error):
            oarlock.load_program(whole[:index] + bytes([whole[index] ^ 1]) + whole[index + 1 :])


def test_a_faulty_writers_files_are_refused_or_are_programs():
    whole = VERSION_1.read_bytes()
    graph_size, outcomes = HEADER.unpack_from(whole)[3], set()
    for seed in range(3000):
        chance, contents = random.Random(seed), bytearray(whole[32:])
        for _ in range(chance.randint(1, 3)):
            contents[chance.randrange(graph_size)] = chance.choice(
                [0, 1, 255, chance.randrange(64)]
            )
        try:
            model = oarlock.load_program(sealed(contents, graph_size))
            outcomes.add("read")
            assert str(model)
            oarlock.Session(model, threads=1)
        except oarlock.Error as error:
            assert error.code != "internal", seed
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def doubling_arrays(count):
    """No dialect, no blob, and a table in which each array holds the one before it twice."""
    return bytes([0, 0, count + 1, 8, 0]) + b"".join(bytes([8, 2, i, i]) for i in range(count))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (HEADER.pack(MAGIC, 2, 0, 0, 32), "version 2 of the .oar format"),
        (sealed(b"") + b"x", "goes on after its end"),
        (sealed(b"\xff\xff\xff\xff\x7f"), "a list is longer than the graph"),
        (sealed(b"\x00\x01\xff\xff\xff\xff\x7f"), "a tensor lies past its end"),
        (sealed(doubling_arrays(60)), "would dwarf the file"),
        # One string, no attribute or parameter, and operations that each open a region.
        (
            sealed(bytes([0, 0, 1, 4, 0, 0, 0, 0]) + bytes([1, 0, 0, 0, 0, 1, 0]) * 9999),
            "limit of 64",
        ),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_bad_file_is_named_with_the_cause(contents, message, tmp_path):
    (tmp_path / "bad.oar").write_bytes(contents)
    with pytest.raises(oarlock.Error, match=f"bad.oar: .*{message}"):
        oarlock.load_program(tmp_path / "bad.oar")


def test_weights_cannot_be_given_apart():
    with pytest.raises(oarlock.Error, match="holds its weights"):
        oarlock.load_program(VERSION_1.read_bytes(), b"weights")


def test_every_missing_or_too_new_dialect_is_named(saved):
    for name in "ahead", "gone_a":
        ir.Dialect(name, version=3).operator("x", name="op")(lambda x: x)
    stored = saved(program("%a = ahead.op(%x)\n%y = gone_a.op(%a)"))
    ir.Dialect("ahead", version=2)
    renamed = sealed(stored[32:].replace(b"gone_a", b"gone_b"))
    with pytest.raises(oarlock.Error) as caught:
        oarlock.Session(renamed)
    assert caught.value.code == "unsupported"
    assert "version 3 of the dialect 'ahead', of which only version 2 is loaded" in str(
        caught.value
    )
    assert "version 3 of the dialect 'gone_b', which no loaded plugin defines" in str(caught.value)


def test_a_dialect_upgrades_what_its_older_version_stored(saved):
    old = ir.Dialect("aging", version=1)
    old.operator("x; percent: int", name="scale")(lambda x, percent: x)
    old.operator("x; ... -> y {body}", name="same")(lambda x, **rest: x)
    body = """%a = aging.scale(%x) {percent = 50} @ "layer"
    %y = aging.same(%a) {mode = #aging.mode<1>, of = !aging.box<1>} region { builtin.yield }"""
    stored = saved(program(body))

    new = ir.Dialect("aging", version=2)
    scale = new.operator("x; factor: float", name="scale")(lambda x, factor: x)
    scale.kernel(lambda x, factor: x * np.float32(factor))
    new.operator("x; ... -> y {body}", name="same")(lambda x, **rest: x).kernel(lambda x, **rest: x)
    with pytest.raises(oarlock.Error, match="no attribute 'percent'"):
        oarlock.load_program(stored)

    @new.interface("UpgradeInterface")
    class Upgrade:
        def upgrade_op(self, b, op, version):
            if op.name == "aging.scale@1":
                return b(scale, op.operand(0), factor=op.attrs["percent"] / 100)

        def upgrade_type(self, old, version):
            return ir.TensorType("f32", old.parameters)

        def upgrade_attribute(self, old, version):
            return ir.DialectAttribute(old.name, (f"from {version}",))

    upgraded = oarlock.load_program(stored)
    assert only(upgraded.body, "aging.scale").location == "layer"
    assert [str(value) for value in only(upgraded.body, "aging.same").attrs.values()] == [
        '#aging.mode<"from 1">',
        "f32[1]",
    ]
    assert np.array_equal(run(upgraded), X / 2)
    assert str(oarlock.load_program(saved(upgraded))) == str(upgraded)


def test_a_weight_that_is_used_twice_is_stored_once(saved):
    weight = "%c = builtin.constant [1] : f32[4096]\n%r = tensor.add(%v, %c)"
    before = f'func.func {{name = "f"}} region(%v: f32[?]) {{ {weight} builtin.yield(%r) }}'
    calls = '%a = func.call(%x) {callee = "f"}\n%y = func.call(%a) {callee = "f"}'
    stored = saved(oarlock.run_passes(text(calls, before), ["inline"]))
    assert len(stored) < 2 * 4096 * 4 and run(stored, np.zeros(4096, np.float32))[0] == 2


def test_an_elided_constant_has_fixed_dimensions(saved):
    text = "%0 = builtin.constant elided : f32[99]\n"
    stored = saved(oarlock.load_program(text.encode()))
    assert str(oarlock.load_program(stored)) == text
    assert stored[32:].count(bytes([99 + 1])) == 1
    with pytest.raises(oarlock.Error, match=r"a constant is of type f32\[\?\]"):
        oarlock.load_program(sealed(stored[32:].replace(bytes([99 + 1]), bytes([0]))))
