"""Session and Program, as Python users meet them."""

import gc
import pickle
import shutil
import sys
import types

import numpy as np
import pytest

import oarlock
from project import DIGITS
from running import DIGITS_MODEL, DIGITS_SAMPLE, PROBE_PLUGIN, identity, python, run_process
from support.programs import DTYPES

IMAGE = np.load(DIGITS_SAMPLE)
SUBTRACT = b"""
    %b = builtin.input {name = "b"} : f32[?]
    %a = builtin.input {name = "a"} : f32[?]
    %difference = tensor.sub(%b, %a)
    builtin.output(%difference) {name = "z"}
    builtin.output(%a) {name = "y"}
"""
WITH_PARAMETER = b"""
    parameter "w" : f32[2] = x"0000803f00000040"
    %w = builtin.get_parameter {name = "w"} : f32[2]
    builtin.output(%w) {name = "y"}
"""


def only_output(session, *inputs):
    (output,) = session.run(inputs).values()
    return output


@pytest.fixture(scope="module")
def expected():
    return only_output(oarlock.Session(DIGITS_MODEL), IMAGE)


def test_the_example_reads_its_sample():
    assert run_process(sys.executable, DIGITS / "read.py").stdout.endswith("prediction: 314159\n")


def test_inputs_go_by_name_or_order_and_outputs_keep_the_models_order():
    session = oarlock.Session(SUBTRACT)
    a, b = np.float32([1, 2]), np.float32([5, 9])
    for inputs in ({"a": a, "b": b}, [b, a], (b, a), types.MappingProxyType({"a": a, "b": b})):
        outputs = session.run(inputs)
        assert [(name, array.tolist()) for name, array in outputs.items()] == [
            ("z", [4, 7]),
            ("y", [1, 2]),
        ]


def test_a_session_describes_itself():
    session = oarlock.Session(DIGITS_MODEL, threads=3)
    assert session.inputs == [("image", np.float32, (None, 1, 32, None))]
    assert [(info.dtype, info.shape) for info in session.outputs] == [
        (np.float32, (None, None, 11))
    ]
    assert session.threads == 3
    assert "= cpu." in session.text() and "= paddle." not in session.text()
    convolutions = [event for event in session.profile([IMAGE]) if "conv" in event.placement.op]
    assert {event.placement for event in convolutions} <= set(session.placement)
    assert convolutions and all(event.flops > 0 and event.duration_ns > 0 for event in convolutions)


@pytest.mark.parametrize("folder", ["with spaces", "模型 é", "not-utf8-\udcff", "a.b=c"])
@pytest.mark.parametrize("ending", ["", "/", "/inference", "/inference.json"])
def test_any_path_loads(tmp_path, expected, folder, ending):
    shutil.copytree(DIGITS_MODEL, tmp_path / folder)
    session = oarlock.Session(f"{tmp_path / folder}{ending}")
    assert np.array_equal(only_output(session, IMAGE), expected)


def test_a_model_loads_from_bytes_or_with_weights_elsewhere(tmp_path, expected):
    graph, weights = DIGITS_MODEL / "inference.json", DIGITS_MODEL / "inference.pdiparams"
    for program in (
        oarlock.load_program(graph.read_bytes(), bytearray(weights.read_bytes())),
        oarlock.load_program(shutil.copy(graph, tmp_path), weights),
    ):
        assert np.array_equal(only_output(oarlock.Session(program), IMAGE), expected)


def test_a_saved_program_gives_the_same_result(tmp_path, expected):
    program = oarlock.load_program(DIGITS_MODEL)
    program.save(tmp_path / "copy.oir")
    copy = oarlock.load_program(tmp_path / "copy.oir")
    assert "paddle.conv2d" in str(program)
    assert (copy.inputs, copy.parameters) == (program.inputs, program.parameters)
    assert np.array_equal(only_output(oarlock.Session(copy), IMAGE), expected)


def test_a_new_parameter_reaches_only_later_sessions():
    program = oarlock.load_program(DIGITS_MODEL)
    before = oarlock.Session(program)
    for name, _, shape in program.parameters:
        if shape[-1] == 11:  # The classifier's.
            program.set_parameter(name, np.zeros_like(program.parameter(name)))
    assert np.allclose(only_output(oarlock.Session(program), IMAGE), 1 / 11)
    assert only_output(before, IMAGE).max() > 0.9


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def field_of_records(x):
    records = np.zeros(x.shape, [("flag", "u1"), ("value", "f4")])
    records["value"] = x
    return records["value"]


LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[..., ::-1].copy()[..., ::-1],
    "every other": lambda x: x.repeat(2, axis=2)[:, :, ::2],
    "big-endian": lambda x: x.astype(">f4"),
    "unaligned and read-only": unaligned,
    "field of records": field_of_records,
    "dlpack": OnlyDLPack,
    "strided dlpack": lambda x: OnlyDLPack(np.asfortranarray(x)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_inputs_may_have_any_layout(expected, layout):
    assert np.array_equal(
        only_output(oarlock.Session(DIGITS_MODEL), LAYOUTS[layout](IMAGE)), expected
    )


def test_an_input_may_be_broadcast():
    session = oarlock.Session(DIGITS_MODEL)
    twice = np.broadcast_to(IMAGE, (2, *IMAGE.shape[1:]))
    assert np.array_equal(only_output(session, twice), only_output(session, twice.copy()))


@pytest.mark.parametrize("name", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_every_dtype_crosses_both_ways(name, shape):
    x = np.arange(1, 7)[: np.prod(shape, dtype=int)].reshape(shape).astype(DTYPES[name])
    y = only_output(oarlock.Session(identity(f"{name}{list(shape)}").encode()), x)
    np.testing.assert_array_equal(y, x, strict=True)


def test_outputs_outlive_later_runs_and_the_session(expected):
    session = oarlock.Session(DIGITS_MODEL)
    first = only_output(session, IMAGE)
    only_output(session, -IMAGE)
    session.release_memory()
    del session
    gc.collect()
    assert np.array_equal(first, expected)
    assert not first.flags.owndata, "NumPy made a copy"


def test_writing_to_an_output_changes_neither_input_nor_model():
    x = np.float32([1, 2])
    only_output(oarlock.Session(identity("f32[?]").encode()), x)[:] = 0
    assert x.tolist() == [1, 2]
    session = oarlock.Session(WITH_PARAMETER)
    only_output(session)[:] = 0
    assert only_output(session).tolist() == [1, 2]


def test_a_run_leaves_its_inputs_alone():
    x = np.float32([-1, 2])
    references = sys.getrefcount(x)
    oarlock.Session(SUBTRACT).run([x, x])
    assert x.tolist() == [-1, 2]
    assert sys.getrefcount(x) == references


def test_strict_refuses_a_fallback():
    code = f"""
import oarlock
oarlock.load_plugins({str(PROBE_PLUGIN)!r})
placed = oarlock.Session({SUBTRACT}, device="faulty").placement
print([(p.backend, p.is_fallback) for p in placed if p.op == "tensor.sub"])
oarlock.Session({SUBTRACT}, device="faulty", strict=True)
"""
    result = python(code, status=1)
    assert result.stdout == "[('cpu', True)]\n"
    assert "tensor.sub" in result.stderr.rpartition("oarlock.Error:")[2]


def test_an_error_crosses_between_processes():
    with pytest.raises(oarlock.Error) as caught:
        oarlock.Session("no such model")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), copy.code) == (oarlock.Error, str(caught.value), "not_found")
