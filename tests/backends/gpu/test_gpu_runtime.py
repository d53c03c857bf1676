"""Devices, streams, the pool, staging and graphs: the code that cuda and hip run too."""

import ctypes
import gc
from concurrent.futures import ThreadPoolExecutor

import emulated_device
import numpy as np
import pytest
from emulated_device import bytes_in_use, call, call_count, counting, failing, room_for
from planted_faults import is_mirrored, mirror_session, rows

import oarlock
from running import python

# The first and the last kernel touch the run's own tensors. A graph holds those between.
KERNELS = 6


@pytest.fixture(autouse=True)
def planted_backend():
    emulated_device.load("planted")
    gc.collect()


def assert_runs(session, row_count=3, seed=0, kernels=KERNELS):
    x = rows(row_count, seed)
    assert is_mirrored(session.run([x])["y"], x, kernels)


def in_fresh_process(code):
    prelude = """
        import os, emulated_device, oarlock
        from emulated_device import failing
        from planted_faults import is_mirrored, mirror_session, rows
        emulated_device.load("planted")
        def error_of(action):
            try:
                action()
            except oarlock.Error as error:
                return str(error)
        def works(session):
            return is_mirrored(session.run([rows(2)])["y"], rows(2))
    """
    return python(prelude + code, env=emulated_device.child_environment()).stdout


def test_a_repeated_shape_replays_one_graph_and_allocates_nothing():
    session = mirror_session(count=KERNELS)
    assert_runs(session)
    assert_runs(session, seed=1)
    calls = ("GraphLaunch", "LaunchKernel", "StreamBeginCapture", "Malloc", "HostAlloc")
    with counting(*calls) as counts:
        assert_runs(session, seed=2)
    assert counts["GraphLaunch"] == 1 and counts["LaunchKernel"] <= 2
    assert counts["StreamBeginCapture"] == counts["Malloc"] == counts["HostAlloc"] == 0


def test_graphs_can_be_turned_off():
    session = mirror_session(count=KERNELS, options={"planted.graphs": False})
    with counting("StreamBeginCapture") as counts:
        for seed in range(3):
            assert_runs(session, seed=seed)
    assert counts == {"StreamBeginCapture": 0}


def test_new_shapes_are_not_captured_and_old_graphs_are_freed():
    session = mirror_session(count=KERNELS)
    with counting("StreamBeginCapture") as counts:
        for row_count in range(40, 20, -1):
            assert_runs(session, row_count)
    assert counts == {"StreamBeginCapture": 0}
    with counting("GraphInstantiateWithFlags", "GraphExecDestroy") as counts:
        for row_count in range(1, 21):
            assert_runs(session, row_count)
            assert_runs(session, row_count, seed=1)
    assert counts["GraphInstantiateWithFlags"] == 20 and counts["GraphExecDestroy"] >= 16


def test_a_graph_does_not_outlive_the_arena_that_it_points_into():
    session = mirror_session(count=KERNELS)
    for seed, row_count in enumerate([2, 2, 2, 50, 2, 2, 2]):
        assert_runs(session, row_count, seed)
    session.release_memory()
    for seed in range(3):
        assert_runs(session, 2, seed)


def test_copies_of_any_size_pass_through_the_staging_buffer():
    lines = [
        f'''%{name} = builtin.input {{name = "{name}"}} : u8[?]
        %{name}_copy = planted.copy(%{name})
        builtin.output(%{name}_copy) {{name = "{name}_copy"}}'''
        for name in "abc"
    ]
    session = oarlock.Session("\n".join(lines).encode(), "planted")
    generator = np.random.default_rng(0)
    # Around the smallest buffer, a piece and the largest buffer.
    sizes = [0, 1, 255, 4095, 4097, (512 << 10) + 1, (16 << 20) + 3]
    for some in [sizes[:3], sizes[2:5], sizes[4:], *generator.choice(sizes, (4, 3))]:
        arrays = [np.frombuffer(generator.bytes(size), np.uint8) for size in some]
        assert all(map(np.array_equal, session.run(arrays).values(), arrays)), some


def test_memory_goes_back_to_the_device():
    before = bytes_in_use()
    session = mirror_session(count=KERNELS)
    assert_runs(session, 500)
    assert bytes_in_use() > before + 500 * 512
    session.release_memory()
    assert bytes_in_use() < before + 100 * 512
    assert_runs(session, 500)
    del session
    assert bytes_in_use() == before


def test_running_out_of_memory_is_an_error_that_the_session_survives():
    session = mirror_session(count=KERNELS)
    with room_for(1 << 20):
        with pytest.raises(
            oarlock.Error, match=r"out of memory on emulated:0: \d+ bytes are needed"
        ):
            session.run([rows(4000)])
        assert_runs(session)


def test_kept_blocks_make_way_when_memory_is_short():
    session = mirror_session(count=KERNELS)
    assert_runs(session, 400)
    with room_for(200 * 512), counting("Free") as counts:
        assert_runs(session, 450)
    assert counts["Free"] > 0


@pytest.mark.parametrize("earlier_runs", [0, 2], ids=["launched", "replayed"])
def test_a_kernel_reports_bad_data_and_the_session_goes_on(earlier_runs):
    session = mirror_session(count=KERNELS)
    for _ in range(earlier_runs):
        assert_runs(session)
    x = rows(3)
    x[2, 9] = -0.25
    with pytest.raises(oarlock.Error, match="element 9 of row 2 is negative"):
        session.run([x])
    assert_runs(session)


def test_a_grid_beyond_the_limits_is_an_error():
    with pytest.raises(oarlock.Error, match="a grid of 1 x 65536 x 1 blocks .* is too large"):
        mirror_session("huge grid").run([rows(1)])


def test_a_failure_of_any_call_is_an_error_that_the_session_survives():
    def life(error_count):
        try:
            session = mirror_session(count=KERNELS)
        except oarlock.Error as error:
            assert "injected failure" in str(error)
            return life(error_count + 1)
        for seed in range(4):
            try:
                assert_runs(session, seed=seed)
            except oarlock.Error as error:
                assert "injected failure" in str(error)
                error_count += 1
        return error_count

    life(0)
    with counting("") as counts:
        assert life(0) == 0
    error_counts = []
    for skipped in range(counts[""]):
        with failing(skipped=skipped):
            error_counts.append(life(0))
    # Only a failure to free something, which is logged, goes without an error.
    cleaning = ("Free", "FreeHost", "StreamDestroy", "EventDestroy", "GraphDestroy")
    with counting(*cleaning, "GraphExecDestroy", "DeviceSynchronize") as freeing:
        life(0)
    assert max(error_counts) == 1
    assert error_counts.count(0) <= sum(freeing.values()) + 2


def test_many_threads_share_a_session_while_memory_is_released():
    session = mirror_session(count=KERNELS)

    def work(seed):
        assert_runs(session, 2 + seed // 40, seed)
        if seed % 10 == 0:
            session.release_memory()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(120)))


def test_the_current_device_of_the_application_is_kept():
    first, second = (mirror_session(count=KERNELS, device=f"planted:{index}") for index in (0, 1))
    current = ctypes.c_int(-1)
    for _ in range(3):
        assert_runs(second)
        call("GetDevice", ctypes.byref(current))
        assert current.value == 0
        assert_runs(first)
    assert "64" in second.target.device_name and call_count("SetDevice") > 0


def test_each_reason_for_having_no_device_is_named():
    lines = in_fresh_process("""
        for call, error in [
            ("GetDeviceCount", emulated_device.INSUFFICIENT_DRIVER),
            ("GetDeviceCount", emulated_device.NO_DEVICE),
            ("LaunchKernel", emulated_device.NO_KERNEL_IMAGE),
        ]:
            with failing(call, error):
                print(error_of(mirror_session))
        print(error_of(lambda: mirror_session(device="planted:2")))
        print(works(mirror_session()))
    """).splitlines()
    expected = [
        "driver is too old",
        "no device: the driver is there",
        "unsupported architecture: Emulated GPU with warps of 32 is emulated",
        "there is no device 2; the last is 1",
        "True",
    ]
    assert [part in line for part, line in zip(expected, lines, strict=True)] == [True] * 5, lines


def test_a_forked_child_gets_an_error_unless_it_is_the_first_user():
    # The emulated runtime aborts a child that calls it, even to free something.
    lines = in_fresh_process("""
        def in_child(action):
            if os.fork() == 0:
                print(action(), flush=True)
                os._exit(0)
            assert os.wait()[1] == 0
        in_child(lambda: works(mirror_session()))
        sessions = [mirror_session()]
        works(sessions[0])
        in_child(lambda: error_of(lambda: works(sessions[0])))
        in_child(lambda: error_of(mirror_session))
        in_child(lambda: sessions[0].release_memory() or sessions.clear())
        print(works(sessions[0]))
    """).splitlines()
    assert [lines[0], *lines[3:]] == ["True", "None", "True"]
    assert all("cannot be used after fork" in line for line in lines[1:3]), lines
