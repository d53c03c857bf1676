"""The GPU kernels on the emulated device, at both warp widths."""

import emulated_device
import gpu_checks
import numpy as np
import pytest

import oarlock
from support.programs import ProgramText

DEVICE = emulated_device.DEVICES[0]


@pytest.fixture(autouse=True, scope="module")
def emulator():
    emulated_device.load()


@pytest.mark.parametrize("device", emulated_device.DEVICES)
@pytest.mark.parametrize("check", gpu_checks.CHECKS)
def test_kernels_agree_with_the_reference(check, device):
    assert gpu_checks.failures(check, device) == []


def session_of(name, arrays, attributes=None, results=1, options=None, device=DEVICE):
    program = ProgramText()
    operands = [None if array is None else program.input(array) for array in arrays]
    program.output(*program.op(f"tensor.{name}", operands, attributes, results))
    return oarlock.Session(str(program).encode(), device, strict=True, options=options)


def test_split_sums_do_not_depend_on_the_order_of_blocks():
    arrays = list(np.random.default_rng(0).standard_normal((2, 40, 900), np.float32))

    def product(device, splits):
        options = {"emulated.tile": "32x32", "emulated.splits": splits}
        session = session_of("matmul", arrays, {"transpose_b": True}, 1, options, device)
        return {result.tobytes() for _ in range(3) for result in session.run(arrays).values()}

    forwards, backwards = (product(device, 7) for device in emulated_device.DEVICES)
    assert len(forwards) == 1
    assert forwards == backwards != product(DEVICE, 1)


HUGE = np.array([2**63 + 5, 3], np.uint64)


@pytest.mark.parametrize(
    ("name", "arrays", "attributes"),
    [
        ("reduce", [HUGE], {"kind": "max", "axes": [0]}),
        ("arg_reduce", [HUGE], {"kind": "max", "axis": 0}),
        ("scatter_elements", [HUGE, np.array([1, 0]), HUGE], {"axis": 0, "reduce": "max"}),
    ],
)
def test_a_kernel_that_would_order_u64_as_signed_declines_it(name, arrays, attributes):
    with pytest.raises(oarlock.Error, match=f"tensor.{name}"):
        session_of(name, arrays, attributes)
    session_of(name, [array.astype(np.int64) for array in arrays], attributes)


X = np.arange(6, dtype=np.float32).reshape(2, 3)
INDEXING = {
    "gather": ([X, np.array([0, 1])], {"axis": 0}),
    "gather_elements": ([X, np.array([[0, 1, 0]])], {"axis": 0}),
    "gather_nd": ([X, np.array([[0], [1]])], {}),
    "scatter_elements": ([X, np.array([[0, 1, 0]]), X[1:]], {"axis": 0}),
    "scatter_nd": ([X, np.array([[1], [0]]), X], {}),
}


@pytest.mark.parametrize("bad", [2, -3, 2**32, -(2**63)])
@pytest.mark.parametrize("name", INDEXING)
def test_a_bad_index_is_an_error_and_the_session_goes_on(name, bad):
    arrays, attributes = INDEXING[name]
    session = session_of(name, arrays, attributes)
    (before,) = session.run(arrays).values()
    indices = arrays[1].copy()
    indices.flat[1] = bad
    with pytest.raises(oarlock.Error, match=f"tensor.{name}: index {bad} is out of range"):
        session.run([arrays[0], indices, *arrays[2:]])
    np.testing.assert_array_equal(*session.run(arrays).values(), before)


@pytest.mark.parametrize("name", ["div", "floor_div", "mod", "pow"])
def test_an_integer_divisor_of_zero_is_an_error(name):
    arrays = [np.array([4, 0]), np.array([0, -1])]
    with pytest.raises(oarlock.Error, match=f"tensor.{name}: an integer is divided by zero"):
        session_of(name, arrays).run(arrays)


@pytest.mark.parametrize("length", [-1, 3])
def test_a_bad_rnn_length_is_an_error(length):
    arrays = [X.reshape(2, 1, 3), X[:1], X[:1, :1], None, None, None, None, np.array([length])]
    session = session_of("rnn", arrays, {"cell": "tanh"}, 3)
    with pytest.raises(oarlock.Error, match=f"the length {length}, but there are 2 time steps"):
        session.run([array for array in arrays if array is not None])


def test_a_tensor_past_32_bit_offsets_is_refused():
    program = ProgramText()
    x, shape = program.input(np.ones(1, np.float32)), program.input(np.array([2**16, 2**15]))
    (wide,) = program.op("tensor.broadcast", [x, shape])
    program.output(*program.op("tensor.reduce", [wide], {"kind": "sum", "axes": [0, 1]}))
    session = oarlock.Session(str(program).encode(), DEVICE)
    with pytest.raises(oarlock.Error, match=r"tensor.reduce.*a GPU kernel can index"):
        session.run(program.inputs)
    assert list(session.run([np.ones(1, np.float32), np.array([3, 5])]).values()) == [15]


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [("tile", "7x7", "one of auto, 128x64"), ("splits", -1, "from 0 to")],
)
def test_a_bad_tiling_option_is_an_error(option, value, message):
    with pytest.raises(oarlock.Error, match=f"emulated.{option} must be {message}"):
        session_of("matmul", [X, X.T], options={f"emulated.{option}": value})
