import codecs
import collections
import functools
import io
import json
import os
import pickle
import random

import numpy as np
import pytest

import oarlock
from plugins.formats.paddle_files import record, tensor_description
from project import CORPUS, paddle_python, require
from running import DIGITS_MODEL, run_process

STATE = {
    "weight": np.arange(6000, dtype=np.float32).reshape(60, 100),
    "columns": np.asfortranarray(np.arange(6.0).reshape(2, 3)),
    "strided": np.arange(10)[::3],
    "half": np.float16([0.5]),
    "brain": np.uint16([0x3F80]),
    "mask": np.array([True, False]),
    "scalar": np.array(2.5, np.float32),
    "empty": np.zeros((0, 3), np.int32),
}
NESTED = {
    "epoch": 3,
    "model": collections.OrderedDict(STATE),
    "history": [0.5, np.float32(1.5), STATE["half"], STATE["half"], (1, None), 2**70, 1j],
    "note": "naïve 桨",
    "raw": [b"", b"\xff" * 5000],
    "seen": [{1, 2}, frozenset("a"), {(1, 2): True}],
    "in tuples": (b"ab", (b"\xff" * 5000,), frozenset([b"\xff" * 5000]), {((1, b"c"), 2): 3}),
    "text": [np.str_(""), np.bytes_(b"a"), np.array(["桨", ""])],
}


def assert_same(got, wanted):
    assert isinstance(got, type(wanted))
    if isinstance(wanted, dict):
        assert got.keys() == wanted.keys()
        for key in wanted:
            assert_same(got[key], wanted[key])
    elif isinstance(wanted, list | tuple):
        for pair in zip(got, wanted, strict=True):
            assert_same(*pair)
    elif isinstance(wanted, np.ndarray):
        np.testing.assert_array_equal(got, wanted, strict=True)
        assert got.flags.writeable
    else:
        assert got == wanted


def decoded(value):
    if isinstance(value, list):
        return [decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "dtype" not in value:
        return {key: decoded(item) for key, item in value.items()}
    if value["dtype"] == "bfloat16":
        bits = np.float32(value["data"]).view(np.uint32) >> 16
        return bits.astype(np.uint16).reshape(value["shape"])
    return np.array(value["data"], value["dtype"]).reshape(value["shape"])


ITEMS = [
    "state_dict_protocol2",
    "state_dict_protocol4",
    "adam",
    "nested",
    "tensor",
    "tensor_binary",
]


@pytest.mark.parametrize(
    "item",
    [f"paddle-{version}/{item}" for version in ["2.6.2", "3.3.1"] for item in ITEMS]
    + ["paddle-3.3.1/safetensors"],
)
def test_what_paddle_saved_loads_exactly(item):
    folder = require(CORPUS.parent / "checkpoints", "../shared/checkpoints") / item
    expected = json.loads((folder / "expected.json").read_text())
    assert_same(oarlock.load(folder / expected["file"]), decoded(expected["value"]))
    if "tensor_names" in expected:
        kept = oarlock.load(folder / expected["file"], keep_name_table=True)
        assert kept["StructuredToParameterName@@"] == expected["tensor_names"]


CASES = {
    "protocol2": (NESTED, {"protocol": 2}),
    "protocol3": (NESTED, {"protocol": 3}),
    "protocol4": (NESTED, {}),
    "state": (STATE, {}),
    "safetensors": (STATE, {"safetensors": True}),
    "tensor": (STATE["columns"], {}),
    "binary": (STATE["columns"], {"use_binary_format": True}),
}


def saved(value, **options):
    stream = io.BytesIO()
    oarlock.save(value, stream, **options)
    return stream.getvalue()


@pytest.mark.parametrize("case", CASES)
def test_what_is_saved_comes_back(tmp_path, case):
    value, options = CASES[case]
    oarlock.save(value, tmp_path / "new folder/桨", **options)
    assert_same(oarlock.load(str(tmp_path / "new folder/桨")), value)
    assert_same(oarlock.load(io.BytesIO(saved(value, **options))), value)


@pytest.mark.parametrize("version", ["2.6.2", "3.3.1"])
def test_paddle_loads_what_is_saved(tmp_path, version):
    nested = {"epoch": 3, "model": collections.OrderedDict(STATE), "history": [np.float32(1.5)]}
    values = {"state": STATE, "protocol2": nested, "protocol4": nested, "binary": STATE["columns"]}
    if version == "3.3.1":
        # Paddle cannot read an empty tensor from any safetensors file.
        values["safetensors"] = {key: array for key, array in STATE.items() if array.size}
    for case, value in values.items():
        oarlock.save(value, tmp_path / case, **CASES[case][1])
    script = """if True:
        import paddle, pathlib, pickle, sys
        for path in list(pathlib.Path(sys.argv[1]).iterdir()):
            if path.name == "safetensors":
                value = {k: v.numpy() for k, v in paddle.load(str(path), safetensors=True).items()}
            else:
                value = paddle.load(str(path), return_numpy=True)
            path.with_suffix(".back").write_bytes(pickle.dumps(value))
    """
    run_process(paddle_python(version), "-c", script, tmp_path)
    for case, value in values.items():
        assert_same(pickle.loads((tmp_path / f"{case}.back").read_bytes()), value)


class Calls:
    def __init__(self, function, *arguments):
        self.reduced = function, arguments

    def __reduce__(self):
        return self.reduced


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_paddles_own_forms_are_matched(protocol):
    x = np.arange(6.0)
    stored = {
        "tensor": Calls(tuple, ("name", x)),
        "dense": Calls(eval, "data", {"data": x}),
        "swapped": x.astype(">f8"),
        "big@@.0": x[:4],
        "big@@.1": x[4:],
        "UnpackBigParamInfor@@": {"big": {"OriginShape": (2, 3), "slices": ["big@@.0", "big@@.1"]}},
    }
    loaded = oarlock.load(io.BytesIO(pickle.dumps(stored, protocol)))
    assert_same(loaded, {"tensor": x, "dense": x, "swapped": x, "big": x.reshape(2, 3)})


def doubled(times):
    return functools.reduce(lambda inner, _: [inner, inner], range(times), [])


def holding_itself():
    outer = [0] * 1000
    outer.append([outer])
    return outer


def with_slices(names, shape=(2,), **arrays):
    table = {"w": {"OriginShape": shape, "slices": names}}
    return pickle.dumps({"UnpackBigParamInfor@@": table, **arrays})


def safetensors(table, size=None):
    text = json.dumps(table).encode()
    return (size or len(text)).to_bytes(8, "little") + text


TEXT, NUMBERS, ONE = "x" * 10_000, list(range(1000)), np.ones(1)
DEEP_TUPLE = pickle.EMPTY_TUPLE + pickle.TUPLE1 * 200_000
HOSTILE = {
    "lists in lists": (pickle.dumps(doubled(60)), "repeats more than"),
    "a list in itself": (pickle.dumps(holding_itself()), "holds itself"),
    "deep": (b"\x80\4" + DEEP_TUPLE + b".", "deeper than the limit of 64"),
    "a deep key": (b"\x80\4}" + DEEP_TUPLE + b"Ns.", "a key is above"),
    "a long key": (pickle.dumps({1 << 600_000: 0}), "a key is above"),
    "a deep name of a slice": (
        with_slices(["?"]).replace(b"\x8c\1?", DEEP_TUPLE),
        "deeper than the limit",
    ),
    "bytes decoded again": (
        pickle.dumps([Calls(codecs.encode, TEXT, "latin1") for _ in range(9)]),
        "again and again",
    ),
    "sets of one list": (pickle.dumps([Calls(set, NUMBERS) for _ in range(9)]), "again and again"),
    "one slice twice": (with_slices(["a", "b"], a=ONE, b=ONE), "no array of its own"),
    "a list for a slice": (with_slices(["a"], a=doubled(20)), "no array of its own"),
    "slices that widen": (with_slices(["a", "b"], a=ONE, b=np.array([TEXT])), "no one dtype"),
    "no character": (pickle.dumps(np.uint32([2**31]).view("U1")), "no character"),
    "a huge rank": (
        safetensors({"w": {"dtype": "F32", "shape": [10**4000] * 100, "data_offsets": [0, 0]}}),
        "at most 64",
    ),
    "a huge table": (safetensors({}, size=2**24 + 8), "limit of 16 MiB"),
    "no offsets": (safetensors({"w": {"dtype": "F32", "shape": []}}), "'w' lacks"),
    "huge and empty": (record(ONE[:0], (), tensor_description("int32", [0, 2**62])), "too large"),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_a_file_that_would_run_away_is_refused(case):
    contents, cause = HOSTILE[case]
    with pytest.raises(oarlock.Error, match=cause):
        oarlock.load(io.BytesIO(contents))


def test_what_is_shared_stays_shared():
    loaded = oarlock.load(io.BytesIO(saved([[b"x" * 5000] * 100, doubled(20)], protocol=2)))
    assert loaded[0][0] is loaded[0][99] and loaded[1][0] is loaded[1][1]


@pytest.mark.parametrize("case", ["state", "safetensors"])
def test_a_stream_may_give_little_at_a_time(case):
    class Trickle(io.BytesIO):
        def readinto(self, buffer):
            return super().readinto(memoryview(buffer)[:1000])

    assert_same(oarlock.load(Trickle(saved(STATE, **CASES[case][1]))), STATE)


def test_a_bfloat16_tensor_is_saved_as_its_bits():
    loaded = oarlock.load(io.BytesIO(saved(oarlock.to_tensor([1.0], "bfloat16"))))
    assert_same(loaded, np.uint16([0x3F80]))


def test_what_is_no_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for place, cause in [
        (tmp_path / "pipe", "folder or a device"),
        (tmp_path, "folder or a device"),
        (f"{tmp_path}/new/", "lacks a file's name"),
        (tmp_path / "a\0b", "null character"),
        (io.StringIO(), "binary stream"),
    ]:
        with pytest.raises(oarlock.Error, match=cause):
            oarlock.save(1, place)
    assert [path.is_fifo() for path in tmp_path.iterdir()] == [True]


def test_nothing_in_a_file_is_called(tmp_path):
    mark = str(tmp_path / "mark")
    for value, word in [
        (Calls(open, mark, "w"), "open"),
        (Calls(eval, f"open({mark!r}, 'w')", {"data": np.zeros(1)}), "eval"),
        (np.array([Calls(open, mark, "w")]), "dtype"),
        (Calls(np.ndarray, (1 << 40,)), "ndarray"),
    ]:
        with pytest.raises(oarlock.Error, match=word):
            oarlock.load(io.BytesIO(pickle.dumps(value)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("case", ["protocol2", "protocol4", "safetensors", "binary"])
@pytest.mark.filterwarnings("ignore:invalid escape sequence")
def test_damage_gives_a_value_or_an_error(case):
    value, options = CASES[case]
    if case != "binary":
        value = {key: array for key, array in STATE.items() if key != "weight"}
    whole = saved(value, **options)
    for size in range(len(whole)):
        with pytest.raises(oarlock.Error):
            oarlock.load(io.BytesIO(whole[:size]))
    rng = random.Random(0)
    refused = 0
    for _ in range(1500):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.randrange(256)
        try:
            oarlock.load(io.BytesIO(damaged))
        except oarlock.Error:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.", "LFS"),
        (b"PK\3\4", "zip"),
        (b"<!DOCTYPE html>", "web page"),
        (b"{}", "no pickle"),
    ],
)
def test_another_kind_of_file_is_named(tmp_path, contents, cause):
    (tmp_path / "m.pdparams").write_bytes(contents)
    with pytest.raises(oarlock.Error, match=rf"m\.pdparams.*{cause}"):
        oarlock.load(tmp_path / "m.pdparams")


@pytest.mark.parametrize(
    ("value", "options"),
    [
        ([STATE, object()], {}),
        (np.timedelta64(1), {}),
        ({tuple(range(65)): 1}, {}),
        (doubled(30), {}),
        ({"function": print}, {}),
        ({"class": np.ndarray}, {}),
        (np.array([None]), {}),
        (STATE, {"protocol": 5}),
        (STATE, {"use_binary_format": True}),
        (NESTED, {"safetensors": True}),
    ],
)
def test_a_refused_save_leaves_the_old_file(tmp_path, value, options):
    oarlock.save(1, tmp_path / "m")
    with pytest.raises(oarlock.Error):
        oarlock.save(value, tmp_path / "m", **options)
    assert [oarlock.load(path) for path in tmp_path.iterdir()] == [1]


def test_an_inference_model_gives_its_parameters():
    program = oarlock.load_program(DIGITS_MODEL)
    wanted = {entry.name: program.parameter(entry.name) for entry in program.parameters}
    assert wanted
    assert_same(oarlock.load(DIGITS_MODEL), wanted)
