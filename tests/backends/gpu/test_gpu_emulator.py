"""The emulated GPU catches the faults that are planted in a kernel."""

import ctypes
import signal
import sys

import emulated_device
import planted_faults
import pytest
from planted_faults import is_mirrored, mirror_session, rows

import oarlock
from project import unless_sanitized
from running import run_process
from support.sanitizer import IS_SANITIZED

DEVICES = ("planted:0", "planted:1")
each_device = pytest.mark.parametrize("device", DEVICES)


@pytest.fixture(autouse=True)
def planted_backend():
    emulated_device.load("planted")


def is_right(fault, device):
    x = rows(3)
    return is_mirrored(mirror_session(fault, device=device).run([x])["y"], x)


def run_under_sanitizer(fault, status):
    plugin = emulated_device.FOLDER / ("planted.so" if IS_SANITIZED else "planted_asan.so")
    environment = emulated_device.sanitizer_environment()
    return run_process(
        sys.executable, planted_faults.__file__, plugin, fault, env=environment, status=status
    )


@each_device
def test_a_kernel_without_faults_is_right(device):
    assert is_right("none", device)


@each_device
@pytest.mark.parametrize("fault", ["missing barrier", "unwritten shared"])
def test_shared_memory_that_is_read_too_early_spoils_the_result(fault, device):
    assert not is_right(fault, device)


def test_an_unwritten_result_is_not_a_number():
    session = mirror_session("unwritten result")
    session.release_memory()
    y = session.run([rows(77)])["y"]
    assert (y != y).sum() == 77


def test_a_kernel_that_assumes_warps_of_32_fails_at_64():
    assert [is_right("warp of 32", device) for device in DEVICES] == [True, False]


@each_device
@pytest.mark.parametrize("fault", ["divergent barrier", "divergent shuffle"])
def test_threads_that_wait_for_ever_are_an_error(fault, device):
    with pytest.raises(oarlock.Error, match="not every thread of .*Mirror reaches a barrier"):
        is_right(fault, device)
    assert is_right("none", device)


@unless_sanitized("its mappings make any number an address")
def test_a_kernel_may_not_be_given_host_memory():
    with pytest.raises(oarlock.Error, match="Mirror is given the address of host memory at byte 0"):
        is_right("host pointer", "planted:0")


def test_the_host_cannot_read_device_memory():
    plugin = emulated_device.FOLDER / "planted.so"
    arguments = [planted_faults.__file__, plugin, "host reads device"]
    run_process(
        sys.executable, *arguments, env={"ASAN_OPTIONS": "handle_segv=0"}, status=-signal.SIGSEGV
    )


def test_the_sanitizer_passes_a_kernel_without_faults():
    assert run_under_sanitizer("none", 0).stdout == "right\n"


@pytest.mark.parametrize(
    "fault, report",
    [
        ("read past end", "READ of size 4"),
        ("write past end", "WRITE of size 4"),
        ("write before start", "WRITE of size 4"),
        ("wild write", "caused by a WRITE"),
        ("shared past end", "heap-buffer-overflow"),
        ("misaligned vector", "misaligned address"),
    ],
)
def test_the_sanitizer_catches_a_bad_access(fault, report):
    assert report in run_under_sanitizer(fault, 1).stderr


def test_work_is_put_off_until_something_waits_for_it():
    call = emulated_device.call
    on_device, pinned = ctypes.c_void_p(), ctypes.POINTER(ctypes.c_uint8)()
    call("Malloc", ctypes.byref(on_device), 1)
    call("HostAlloc", ctypes.byref(pinned), 1)
    pinned[0] = 0
    call("MemsetAsync", on_device, 7, 1, None)
    call("MemcpyAsync", pinned, on_device, 1, emulated_device.TO_HOST, None)
    assert pinned[0] == 0
    call("StreamSynchronize", None)
    assert pinned[0] == 7
    call("Free", on_device)
    call("FreeHost", pinned)
