"""Another library on the emulated device: it queues on the default stream and speaks DLPack."""

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_void_p

import numpy as np
from emulated_device import TO_DEVICE, TO_HOST, call

DEVICE_TYPE = 12  # DLPack's for any other device.
CAPSULE_NAME = b"dltensor"


class ManagedTensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("rank", c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", ctypes.c_uint64),
        ("context", c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, c_void_p)),
    ]


new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(POINTER(ManagedTensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def allocate(name, size):
    address = c_void_p()
    call(name, ctypes.byref(address), size)
    return address.value


def pinned_array(shape):
    count = int(np.prod(shape))
    memory = (ctypes.c_float * count).from_address(allocate("HostAlloc", 4 * count))
    return np.frombuffer(memory, np.float32).reshape(shape)


class ForeignTensor:
    """float32 on device 0. The copy that fills it is queued, and not waited for."""

    def __init__(self, array, transposed=False):
        staged = pinned_array(array.shape)
        staged[...] = array
        self.address = allocate("Malloc", staged.nbytes)
        call("MemcpyAsync", self.address, staged.ctypes.data, staged.nbytes, TO_DEVICE, None)
        view = staged.T if transposed else staged
        sizes = c_int64 * view.ndim
        self.releases = 0
        self.managed = ManagedTensor(
            data=self.address,
            device=(DEVICE_TYPE, 0),
            rank=view.ndim,
            dtype=(2, 32, 1, 0),
            shape=sizes(*view.shape),
            strides=sizes(*(stride // 4 for stride in view.strides)),
            deleter=dict(ManagedTensor._fields_)["deleter"](self.release),
        )

    def release(self, _):
        self.releases += 1

    def __dlpack_device__(self):
        return tuple(self.managed.device)

    def __dlpack__(self, **_):
        return new_capsule(ctypes.addressof(self.managed), CAPSULE_NAME, None)


def queue_read(tensor):
    """Gives an array that holds the elements after `wait`. The tensor may be dropped at once."""
    capsule = tensor.__dlpack__()
    managed = capsule_pointer(capsule, CAPSULE_NAME).contents
    assert tuple(managed.device) == (DEVICE_TYPE, 0)
    array = pinned_array(managed.shape[: managed.rank])
    source = managed.data + managed.byte_offset
    call("MemcpyAsync", array.ctypes.data, source, array.nbytes, TO_HOST, None)
    return array


def wait():
    call("StreamSynchronize", None)
