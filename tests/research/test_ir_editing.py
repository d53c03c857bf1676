"""Building, walking and editing programs from Python."""

import copy
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from research_support import VECTOR, X, names, only, program, run

import oarlock
from oarlock import ir
from project import corpus_model
from running import COUNT_UP, DIGITS_MODEL, DIGITS_SAMPLE, python

CHAIN = '%a = tensor.neg(%x) @ "first"\n%y = tensor.abs(%a) @ "second"'


def test_importing_the_package_does_not_import_the_ir():
    code = "import sys, oarlock; oarlock.Session(sys.argv[1]); print(*sys.modules)"
    loaded = python(code, DIGITS_MODEL).stdout.split()
    assert "oarlock._core" in loaded and not {"oarlock.ir", "oarlock._ir"}.intersection(loaded)


def test_a_program_is_built_with_weights_and_a_region():
    built = oarlock.Program()
    with built.edit() as b:
        x, go = b.input("x", VECTOR), b.input("go", ir.TensorType(bool))
        weight = b.parameter("w", np.float32([2]))
        with b.region() as taken:
            b.end_region(b("tensor.mul", x, weight))
        with b.region() as other:
            b.end_region(b("tensor.add", x, b.constant(0.5, x.dtype)))
        b.output("y", b.create("tensor.if", [go], regions=[taken, other]).result)
    assert np.array_equal(oarlock.Session(built).run([X, np.array(True)])["y"], X * 2)
    assert np.array_equal(oarlock.Session(built).run([X, np.array(False)])["y"], X + 0.5)
    assert built.parameter("w") == [2]


def test_a_walk_shows_operands_types_and_regions():
    body = oarlock.load_program(COUNT_UP.encode()).body
    loop, add = only(body, "tensor.while"), only(body, "tensor.add")
    (region,) = loop.regions
    assert (add.block, region.parent, body.parent) == (region, loop, None)
    assert add.operand(0) == region.arguments[0] and add.operand(0).producer is None
    assert add.operand(1).constant == 1 and not add.operand(1).constant.flags.writeable
    assert sorted(user.name for user in add.result.users) == ["builtin.yield", "tensor.less"]
    assert (add.result.dtype, add.result.shape, str(add.result.type)) == ("i64", (), "i64[]")
    assert {"pure", "commutative"} <= add.traits and add.is_registered


def test_a_walk_of_a_real_model_agrees_with_its_list_of_operations():
    model = oarlock.load_program(corpus_model("slanet_pir"))
    walked = [(op.name, op.location) for op in model.body.walk()]
    assert walked == [(op.name, op.location) for op in model.operations]
    assert all(f"{result.type}" in str(model) for result in model.body.operations[0].results)


@pytest.mark.parametrize(
    "value",
    [
        True,
        -(2**63),
        0.1,
        "caf\xe9 \udcff",
        (1, 2),
        (0.5, 2.0),
        VECTOR,
        ir.ListType(ir.TensorType("bf16", (2, None))),
        ir.DialectType("other.box", (VECTOR, 3)),
        ir.DialectAttribute("other.mode", ("fast", (1,))),
        ir.Array((1, 2)),
        ir.Array(("a", ir.Array(()))),
    ],
    ids=ascii,
)
def test_an_attribute_survives_the_text_form(value, tmp_path):
    built = oarlock.Program()
    with built.edit() as b:
        b.create("other.holder", attrs={"a": value}, result_types=[])
    built.save(tmp_path / "p.oir")
    found = oarlock.load_program(tmp_path / "p.oir").body.operations[0].attrs["a"]
    assert (type(found), found) == (type(value), value)


def test_an_edit_of_a_real_model_changes_new_sessions_only():
    model, image = oarlock.load_program(DIGITS_MODEL), np.load(DIGITS_SAMPLE)
    before = oarlock.Session(model)
    with model.edit() as b:
        softmax = only(b.body, "paddle.softmax")
        b.insert_after(softmax)
        b.replace_uses(softmax.result, b("tensor.neg", softmax.result))
    assert np.array_equal(run(model, image), -before.run([image])["fetch_name_0"])


def test_new_operations_take_the_layer_name_of_their_place():
    model = program(CHAIN)
    with model.edit() as b:
        old = only(b.body, "tensor.abs")
        b.insert_before(old)
        b.replace(old, b("tensor.exp", old.operand(0)))
    assert only(model.body, "tensor.exp").location == "second"


def test_a_failed_edit_changes_nothing():
    model = program(CHAIN)
    before, body = str(model), model.body
    with pytest.raises(KeyError), model.edit() as b:
        b.erase(only(b.body, "builtin.output"))
        raise KeyError
    with pytest.raises(oarlock.Error, match="not defined before it"), model.edit() as b:
        b.move_here(only(b.body, "tensor.neg"))
    assert str(model) == before and body == model.body


def test_the_later_of_two_overlapping_edits_is_refused():
    model = program(CHAIN)
    with pytest.raises(oarlock.Error, match="changed while"), model.edit(), model.edit():
        pass


def test_stale_handles_are_errors():
    model = program(CHAIN)
    read = only(model.body, "tensor.abs")
    with model.edit() as b:
        with pytest.raises(oarlock.Error, match="not of this edit"):
            b.erase(read)
        op = only(b.body, "tensor.abs")
        result, kept = op.result, op.operand(0)
        b.replace(op, kept)
        for use in (lambda: op.name, lambda: result.type, lambda: b("tensor.neg", result)):
            with pytest.raises(oarlock.Error, match="tensor.abs was erased"):
                use()
    for use in (lambda: kept.users, lambda: b.constant(1), lambda: b.body.operations):
        with pytest.raises(oarlock.Error, match="stale: its edit has ended"):
            use()
    with pytest.raises(oarlock.Error, match="has been edited since"):
        _ = read.name
    assert repr(read) == "<stale Operation>" and copy.deepcopy(read) is read
    with pytest.raises(oarlock.Error, match="pickled"):
        pickle.dumps(model.body)


def test_handles_keep_their_program_alive_and_any_thread_may_read_them():
    op = only(program(CHAIN).body, "tensor.abs")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: op.operand(0).producer.location).result() == "first"


def test_an_edit_belongs_to_its_thread():
    with oarlock.Program().edit() as b, ThreadPoolExecutor(1) as pool:
        with pytest.raises(oarlock.Error, match="another thread"):
            pool.submit(b.constant, 1).result()


def use_before_definition(b):
    b.insert_before(only(b.body, "tensor.neg"))
    b("tensor.neg", only(b.body, "tensor.abs").result)


def inside_its_own_region(b):
    with b.region() as region:
        b.create("other.scope", result_types=[], regions=[region])


def nest_for_ever(b):
    regions = []
    while True:
        with b.region() as region:
            b.create("other.scope", result_types=[], regions=regions)
        regions = [region]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (use_before_definition, "operand 0 is not defined before it"),
        (inside_its_own_region, "inside its own region"),
        (nest_for_ever, "limit of 64"),
        (lambda b: b.create("other.scope", result_types=[], regions=[b.body]), "a new one"),
        (lambda b: b("tensor.neg", 1.0), "`constant` makes one"),
        (lambda b: b("no.such"), "no.such: no loaded plugin defines"),
        (lambda b: b("tensor.neg", b.constant(1.0), axis=1), "no attribute 'axis'"),
        (lambda b: b("tensor.softmax", b.constant([1.0]), axis={}), "an attribute is a number"),
        (lambda b: b("tensor.softmax", b.constant([1.0]), axis=2**70), "64 bits"),
        (lambda b: b.constant("text"), "no tensor has the dtype"),
        (lambda b: b.input("z", "f32[2]"), "expected a type"),
        (lambda b: b.input("z", ir.TensorType("f32", (-2,))), "a dimension is a size"),
        (lambda b: b.input("x", VECTOR), "'x' is used twice"),
        (lambda b: b.erase(only(b.body, "tensor.neg")), "its result is used"),
        (lambda b: b.take_region(only(b.body, "tensor.neg")), "no region 0"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(oarlock.Error, match=message), program(CHAIN).edit() as b:
        mistake(b)


def edit_at_random(b, choose):
    """Uses whatever handles it has seen, live or not."""
    ops, values, blocks = [], [], [b.body]

    def new_region():
        with b.region(ir.TensorType("i64")) as region:
            b.end_region(choose(values), choose(values))
        blocks.append(region)

    steps = [
        lambda: b("tensor.add", choose(values), choose(values)),
        lambda: b.create(
            "tensor.while", [choose(values), choose(values)], regions=[choose(blocks)]
        ),
        lambda: b.replace(choose(ops), choose(values)),
        lambda: b.replace_uses(choose(values), choose(values)),
        lambda: b.set_operands(choose(ops), [choose(values), choose(values)]),
        lambda: b.erase(choose(ops)),
        lambda: b.move_here(choose(ops)),
        lambda: b.insert_before(choose(ops)),
        lambda: b.insert_after(choose(ops)),
        lambda: b.insert_at_end(choose(blocks)),
        lambda: b.end_region(choose(values), choose(values)),
        lambda: blocks.append(b.take_region(choose(ops))),
        lambda: b.apply_patterns(lambda _, op: None),
        new_region,
    ]
    for _ in range(choose(range(1, 12))):
        for op in b.body.walk():
            ops.append(op)
            values += op.results
            blocks += op.regions
            values += [argument for region in op.regions for argument in region.arguments]
        try:
            choose(steps)()
        except oarlock.Error as error:
            assert error.code != "internal", error


@pytest.mark.parametrize("in_a_pattern", [False, True])
def test_random_edits_give_a_sound_program_or_an_error(in_a_pattern):
    outcomes = set()
    for seed in range(400):
        choose, model = random.Random(seed).choice, oarlock.load_program(COUNT_UP.encode())
        turns = iter(range(2))

        def pattern(b, op, choose=choose, turns=turns):
            if next(turns, None) is not None:
                edit_at_random(b, choose)

        try:
            with model.edit() as b:
                b.apply_patterns(pattern) if in_a_pattern else edit_at_random(b, choose)
        except oarlock.Error as error:
            assert error.code != "internal", (seed, error)
            outcomes.add("refused")
        else:
            assert names(oarlock.load_program(f"oir 1\n{model}".encode())) == names(model)
            oarlock.optimize(model)
            outcomes.add("sound")
    assert outcomes == {"sound", "refused"}
