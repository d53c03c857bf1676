"""Tensors that another library keeps on the device pass in and out, in order and without a copy."""

import emulated_device
import foreign_library
import numpy as np
import pytest
from emulated_device import counting
from foreign_library import ForeignTensor, queue_read
from planted_faults import rows

import oarlock

PROGRAM = b"""
%x = builtin.input {name = "x"} : f32[?,?]
%z = builtin.input {name = "z"} : f32[?,?]
%y = tensor.add(%x, %z)
builtin.output(%y) {name = "y"}
"""


@pytest.fixture
def session():
    emulated_device.load()
    return oarlock.Session(PROGRAM, "emulated", strict=True)


def read(tensor):
    array = queue_read(tensor)
    foreign_library.wait()
    return array


def test_a_run_waits_for_the_producer_and_copies_nothing(session):
    x, z = rows(3, 0), rows(3, 1)
    inputs = [ForeignTensor(x), ForeignTensor(z)]
    with counting("MemcpyAsync") as counts:
        y = session.run(inputs)["y"]
    assert counts == {"MemcpyAsync": 0}
    assert [given.releases for given in inputs] == [1, 1]
    np.testing.assert_array_equal(read(y), x + z)


def test_host_and_device_inputs_mix(session):
    x, z = rows(3, 0), rows(3, 1)
    np.testing.assert_array_equal(read(session.run([x, ForeignTensor(z)])["y"]), x + z)


def test_an_output_is_the_input_of_another_session_and_outlives_its_own(session):
    x = rows(3)
    y = oarlock.Session(PROGRAM, "emulated").run([ForeignTensor(x), x])["y"]
    np.testing.assert_array_equal(read(session.run([y, y])["y"]), 4 * x)


def test_a_dropped_output_is_not_reused_while_the_consumer_may_read_it(session):
    x = rows(2)
    session.release_memory()
    pending = queue_read(session.run([ForeignTensor(x), ForeignTensor(x)])["y"])
    # Runs on host inputs do not follow the default stream. Some arena is as large as that output.
    for width in range(1, 200, 20):
        other = np.full((1, width), 9, np.float32)
        oarlock.Session(PROGRAM, "emulated").run([other, other])
    foreign_library.wait()
    np.testing.assert_array_equal(pending, 2 * x)


def test_shared_outputs_do_not_pile_up(session):
    x = ForeignTensor(rows(1))
    with counting("Malloc", "DeviceSynchronize") as counts:
        for _ in range(200):
            queue_read(session.run([x, x])["y"])
    foreign_library.wait()
    assert counts["Malloc"] < 50 and 0 < counts["DeviceSynchronize"] < 10


def test_a_strided_input_is_made_dense(session):
    x = rows(3)
    y = session.run([ForeignTensor(x, transposed=True), x.T])["y"]
    np.testing.assert_array_equal(read(y), 2 * x.T)


@pytest.mark.parametrize("device", ["cpu", "emulated:1"])
def test_a_tensor_of_another_device_is_refused(session, device):
    with pytest.raises(oarlock.Error, match="device"):
        oarlock.Session(PROGRAM, device).run([ForeignTensor(rows(1)), rows(1)])


def test_moving_tensors_to_and_fro_reuses_streams_and_pinned_memory(session):
    x = rows(3)
    oarlock.to_tensor(x).to("emulated").numpy()
    with counting("HostAlloc", "StreamCreateWithFlags") as counts:
        np.testing.assert_array_equal(oarlock.to_tensor(x).to("emulated").numpy(), x)
    assert set(counts.values()) == {0}
