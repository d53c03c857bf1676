"""Tensors on a plugin's device, and a plugin's operators. They load in another process."""

import ctypes
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import oarlock
from project import BUILD

SQUARE = b"""
%x = builtin.input {name = "x"} : f32[?]
%y = tensor.mul(%x, %x)
builtin.output(%y) {name = "y"}
"""


@pytest.fixture(scope="module")
def child():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(oarlock.load_plugins, BUILD / "tests/runtime/plugins/mock_device.so").result()
        yield pool


class Described(ctypes.Structure):
    """DLPack's DLTensor."""

    _fields_ = [
        ("data_device_rank_and_dtype", ctypes.c_int64 * 3),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


capsule_pointer = ctypes.PYFUNCTYPE(ctypes.POINTER(Described), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Foreign:
    """Another library's tensor, which says that it is on a device of this type."""

    def __init__(self, tensor, device_type):
        self.tensor, self.device_type, self.requests = tensor, device_type, []

    def __dlpack_device__(self):
        return self.device_type, 0

    def __dlpack__(self, **request):
        self.requests.append(request)
        return self.tensor.__dlpack__(**request)


def operations_and_gradients_follow_their_tensors():
    x = oarlock.to_tensor([1.0, 2.0, 3.0], stop_gradient=False)
    w = oarlock.to_tensor([4.0, 5.0, 6.0], place="mock:1", stop_gradient=False)
    y = (x.to("mock:1") * w + x).exp().log()[1:]
    y.sum().backward()
    assert [t.device for t in (y, w.grad, x.grad, y.cpu())] == ["mock:1", "mock:1", "cpu", "cpu"]
    np.testing.assert_allclose(
        [y.numpy(), x.grad[1:], w.grad[1:]], [[12, 21], [6, 7], [2, 3]], 1e-5
    )
    with pytest.raises(oarlock.Error, match="on both mock:1 and mock:0"):
        w + w.to("mock")


def a_tensor_on_a_device_changes_in_place():
    x = oarlock.zeros([3]).to("mock")
    shared = x.detach()
    x[1] = 5
    x.add_(x)
    assert shared.tolist() == [0, 10, 0]


def a_session_takes_and_leaves_tensors_on_its_device():
    session, x = oarlock.Session(SQUARE, "mock"), oarlock.to_tensor([2.0, 3.0], place="mock")
    for given in (x, Foreign(x, 12)):
        y = session.run([given])["y"]
        assert y.device == "mock:0" and session.run({"x": y})["y"].tolist() == [16, 81]
    assert isinstance(session.run([x.cpu()])["y"], np.ndarray)
    with pytest.raises(oarlock.Error, match="input 'x'"):
        oarlock.Session(SQUARE).run([x])


def dlpack_shares_a_devices_memory():
    x = oarlock.to_tensor([2.0, 3.0], place="mock")
    shared = oarlock.from_dlpack(Foreign(x, 12))
    shared.add_(x)
    assert (x.tolist(), shared.device, x.__dlpack_device__()) == ([4, 6], "mock:0", (12, 0))
    assert np.from_dlpack(x, device="cpu").tolist() == [4, 6]


def strided_tensors_on_a_device_are_read():
    array = np.arange(24, dtype="f4").reshape(2, 3, 4)
    x = oarlock.to_tensor(array, place="mock")
    for view in (
        array.transpose(2, 0, 1),
        array[:, ::-1, 1::2],
        np.broadcast_to(array[1], (5, 3, 4)),
    ):
        capsule = x.__dlpack__()
        described = capsule_pointer(capsule, b"dltensor").contents
        described.shape = (ctypes.c_int64 * 3)(*view.shape)
        described.strides = (ctypes.c_int64 * 3)(*(step // 4 for step in view.strides))
        described.byte_offset = view.ctypes.data - array.ctypes.data
        strided = oarlock.from_dlpack(capsule)
        assert (strided + strided).tolist() == (2 * view).tolist()


def a_plugins_operator_is_callable_and_differentiable():
    from oarlock import ir

    dialect = ir.Dialect("demo")

    @dialect.operator("x; factor: float = 2.0")
    def stretch(x, factor):
        return x

    stretch.kernel(lambda x, factor: x * np.float32(factor))
    x = oarlock.to_tensor([1.0, 2.0], stop_gradient=False)
    y = oarlock.call_operator("demo.stretch", x, factor=3.0)
    assert y.tolist() == [3, 6] and y.grad_fn.name() == "StretchGradNode"
    with pytest.raises(oarlock.Error, match="demo.stretch"):
        y.backward()
    stretch.gradient(lambda b, op, g: b("demo.stretch", g, factor=op.attrs["factor"]))
    oarlock.call_operator("demo.stretch", x, factor=3.0).backward()
    assert x.grad.tolist() == [3, 3]


@pytest.mark.parametrize(
    "check",
    [
        operations_and_gradients_follow_their_tensors,
        a_tensor_on_a_device_changes_in_place,
        a_session_takes_and_leaves_tensors_on_its_device,
        dlpack_shares_a_devices_memory,
        strided_tensors_on_a_device_are_read,
        a_plugins_operator_is_callable_and_differentiable,
    ],
)
def test_with_plugins(child, check):
    child.submit(check).result()


@pytest.mark.parametrize(("device_type", "stream"), [(1, None), (2, 1), (10, 0)])
def test_a_producer_is_asked_to_order_its_work_before_the_default_stream(device_type, stream):
    foreign = Foreign(oarlock.ones([2]), device_type)
    oarlock.Session(SQUARE).run([foreign])
    assert [request.get("stream") for request in foreign.requests] == [stream]


def test_a_host_backend_is_a_device_too():
    y = oarlock.ones([2]).to("reference") + oarlock.ones([2])
    assert (y.device, y.tolist(), y.cpu().device) == ("reference", [2, 2], "cpu")
