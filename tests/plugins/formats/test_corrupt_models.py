"""Whatever happens to a model's files, loading it gives a program or an error."""

import json
import random

import pytest
from paddle_files import Legacy, Pir, affine, field

import oarlock
from oarlock import _core
from project import corpus_model
from running import DIGITS_MODEL

EXTREMES = [-(2**63), -(2**31), -2, -1, 0, 1, 2, 3, 7, 13, 255, 2**31 - 1, 2**40, 2**63 - 1]
MODELS = ["digits", "while_if_pir", "while_if_legacy", "mtcnn_pnet", "lenet_per_variable"]
LARGER = ["bilstm_pir", "bilstm_legacy", "ppocr_cls_slim"]


@pytest.fixture(params=[*MODELS, *(pytest.param(name, marks=pytest.mark.slow) for name in LARGER)])
def files(request, tmp_path):
    """A model's graph and weights, as bytes."""
    folder = DIGITS_MODEL if request.param == "digits" else corpus_model(request.param)
    oarlock.load_program(folder).save(tmp_path / "model.json")
    graph = next(
        p
        for p in folder.iterdir()
        if p.name in ("inference.json", "inference.pdmodel", "__model__")
    )
    return graph.read_bytes(), (tmp_path / "model.pdiparams").read_bytes()


@pytest.fixture
def seeds(request):
    return range(3000 if request.config.getoption("--full") else 200)


def loads(graph, weights):
    """Also takes what loads through both writers and the passes."""
    steps = [
        lambda program: _core.serialize_graph(program._core, ".json"),
        lambda program: _core.serialize_graph(program._core, ".pdmodel"),
        lambda program: oarlock.Session(program, "reference", 1),
    ]
    program = None
    for step in [lambda _: oarlock.load_program(graph, weights), *steps]:
        try:
            result = step(program)
            program = program or result
        except oarlock.Error as error:
            assert error.code != "internal", error
            if program is None:
                return False
    return True


def damage_bytes(contents, rng, span):
    damaged, at = bytearray(contents), rng.randrange(min(span, len(contents)))
    match rng.randrange(4):
        case 0:
            damaged[at] ^= 1 << rng.randrange(8)
        case 1:
            damaged[at : at + 4] = rng.randbytes(4)
        case 2:
            del damaged[at : at + rng.randrange(1, 9)]
        case 3:
            del damaged[at:]
    return bytes(damaged)


def take_varint(data, at):
    value, shift = 0, 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


# Which fields of the legacy format are messages, and so on for their fields.
TENSOR = {1: {}}
SCHEMA = {1: {3: {2: {3: TENSOR, 4: TENSOR}}, 4: {1: {}, 2: {}, 4: {}}}}


def parse_message(data, schema):
    """A list of [number, value], without the fields of fixed width."""
    fields, at = [], 0
    while at < len(data):
        tag, at = take_varint(data, at)
        if tag & 7 in (1, 5):
            at += 8 if tag & 7 == 1 else 4
            continue
        value, at = take_varint(data, at)
        if tag & 7 == 2:
            value, at = data[at : at + value], at + value
        fields.append(
            [tag >> 3, parse_message(value, schema[tag >> 3]) if tag >> 3 in schema else value]
        )
    return fields


def format_message(fields):
    return b"".join(field(n, format_message(v) if isinstance(v, list) else v) for n, v in fields)


def places_in(tree, is_legacy):
    """Each (container, key) of a parsed graph."""
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        child = tree[key][1] if is_legacy else tree[key]
        if isinstance(child, list | dict):
            yield from places_in(child, is_legacy)


def test_damaged_bytes(files, seeds):
    graph, weights = files
    results = set()
    for seed in seeds:
        rng = random.Random(seed)
        results.add(loads(damage_bytes(graph, rng, len(graph)), weights))
        results.add(loads(graph, damage_bytes(weights, rng, 40)))
    assert False in results


def test_damaged_structure(files, seeds):
    """The files still parse, so the damage reaches the translation and the operators."""
    graph, weights = files
    is_legacy = not graph.startswith(b"{")
    tree = parse_message(graph, SCHEMA) if is_legacy else json.loads(graph)
    places = list(places_in(tree, is_legacy))
    value_at = lambda container, key: container[key][1] if is_legacy else container[key]
    alike = {}
    for place in places:
        alike.setdefault(type(value_at(*place)), []).append(value_at(*place))
    results = set()
    for seed in seeds:
        rng = random.Random(seed)
        container, key = rng.choice(places)
        before, old = container.copy(), value_at(container, key)
        if rng.random() < 0.25:
            del container[key]
        else:
            new = rng.choice(
                EXTREMES if type(old) is int and rng.random() < 0.5 else alike[type(old)]
            )
            new = (
                parse_message(format_message(new), {})
                if is_legacy and isinstance(new, list)
                else new
            )
            container[key] = [container[key][0], new] if is_legacy else json.loads(json.dumps(new))
        damaged = format_message(tree) if is_legacy else json.dumps(tree).encode()
        container.clear()
        container.update(before) if isinstance(container, dict) else container.extend(before)
        results.add(loads(damaged, weights))
    assert results == {False, True}


@pytest.mark.parametrize("kind", [Legacy, Pir])
def test_no_truncated_file_loads(kind):
    graph, weights = affine(kind).graph_bytes(), affine(kind).weights_bytes()
    assert not any(loads(graph[:size], weights) for size in range(len(graph)))
    assert not any(loads(graph, weights[:size]) for size in range(len(weights)))
