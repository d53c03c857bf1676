"""Forks, pools, exits and long service, each in an interpreter of its own."""

import sys
import textwrap

import pytest

from project import unless_sanitized
from running import COUNT_UP, DIGITS_MODEL, run_process

PRELUDE = f"""
import multiprocessing, os, signal, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import oarlock

signal.alarm(300)
MODEL, COUNT_UP = {str(DIGITS_MODEL)!r}, {COUNT_UP.encode()}

def bits(session, width=64):
    image = np.random.default_rng(width).random((1 + width % 2, 1, 32, width), np.float32)
    return b"".join(array.tobytes() for array in session.run([image]).values())

def in_child(check):
    if os.fork() == 0:
        signal.alarm(20)
        os._exit(not check())
    return os.wait()[1] == 0

def repeat_in_background(job):
    def repeat():
        while True:
            job()
    threading.Thread(target=repeat, daemon=True).start()

if __name__ == "__main__":
"""


@pytest.fixture
def script(tmp_path):
    def run(code, *arguments):
        # A file, as the start methods other than fork import it again.
        file = tmp_path / "script.py"
        file.write_text(PRELUDE + textwrap.indent(textwrap.dedent(code), "    "))
        result = run_process(sys.executable, "-W", "ignore::DeprecationWarning", file, *arguments)
        assert result.stderr == ""
        return result.stdout.split()

    return run


def test_a_fork_after_import_and_after_load(script):
    code = """
        print(in_child(lambda: bits(oarlock.Session(MODEL, threads=2))))
        session = oarlock.Session(MODEL, threads=2)
        print(in_child(lambda: bits(session) == bits(oarlock.Session(MODEL, threads=1))))
    """
    assert script(code) == ["True"] * 2


def test_a_fork_during_another_threads_first_load(script):
    code = """
        def fork_after(seconds):
            repeat_in_background(lambda: oarlock.Session(MODEL))
            time.sleep(seconds)
            return in_child(lambda: bits(oarlock.Session(MODEL)))
        print(all(in_child(lambda: fork_after(step / 2000)) for step in range(20)))
    """
    assert script(code) == ["True"]


def test_a_fork_while_another_thread_compiles_the_same_program(script):
    code = """
        program = oarlock.load_program(MODEL)
        want = bits(oarlock.Session(program))
        repeat_in_background(lambda: oarlock.Session(program))
        print(all(in_child(lambda: bits(oarlock.Session(program)) == want) for _ in range(50)))
    """
    assert script(code) == ["True"]


def test_a_fork_while_another_thread_adds_to_a_gradient(script):
    code = """
        weight = oarlock.ones([1 << 20])
        weight.stop_gradient = False
        def step():
            weight.sum().backward()
            return weight.grad.shape == weight.shape
        step()
        repeat_in_background(step)
        print(all(time.sleep(0.002) or in_child(step) for _ in range(20)))
    """
    assert script(code) == ["True"]


def test_a_fork_does_not_wait_for_an_endless_run(script):
    code = """
        session = oarlock.Session(COUNT_UP)
        repeat_in_background(lambda: session.run([np.int64(2**62)]))
        time.sleep(0.05)
        print(in_child(lambda: session.run([np.int64(3)])["count"] == 3))
    """
    assert script(code) == ["True"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_takes_a_session(script, method):
    code = """
        session = oarlock.Session(MODEL, threads=2)
        jobs = [(session, width) for width in range(2000, 2008)]
        want = [bits(*job) for job in jobs]
        with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
            print(pool.starmap(bits, jobs) == want)
    """
    assert script(code, method) == ["True"]


@pytest.mark.parametrize(
    "job",
    [
        "bits(session)",
        "bits(session, 4000)",
        "endless.run([np.int64(2**62)], timeout=1e6, cancel=oarlock.CancelToken())",
        "oarlock.Session(MODEL)",
        "oarlock.grad(hooked(), [weight])",
    ],
)
def test_an_exit_with_work_in_flight_is_clean(script, job):
    code = f"""
        session, endless = oarlock.Session(MODEL, threads=2), oarlock.Session(COUNT_UP)
        weight = oarlock.to_tensor([1.0], stop_gradient=False)
        def hooked():
            doubled = weight * 2
            doubled.register_hook(lambda gradient: time.sleep(0.01))
            return [doubled * 2]
        for _ in range(3):
            repeat_in_background(lambda: {job})
        time.sleep(0.1)

        class SlowToFree:
            # Gives each thread the time to end its job and ask for the GIL.
            def __del__(self, sleep=time.sleep):
                sleep(0.1)
        sys.modules["slow_to_free"] = SlowToFree()
        print("ended")
    """
    assert script(code) == ["ended"]


@unless_sanitized("it holds on to freed memory")
def test_eight_threads_serve_10000_mixed_runs_in_flat_memory(script):
    code = """
        widths = range(8, 408)
        alone = oarlock.Session(MODEL, threads=1)
        want = {width: bits(alone, width) for width in widths}
        session, pool = oarlock.Session(MODEL, threads=2), ThreadPoolExecutor(8)
        for width in widths:
            bits(session, width)
        one_arena = session.memory_held

        def serve(seed):
            chosen = np.random.default_rng(seed).choice(widths, 125).tolist()
            return sum(bits(session, width) == want[width] for width in chosen)

        def resident_beside_arenas():
            session.release_memory()
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        right = sum(pool.map(serve, range(16)))
        warm = resident_beside_arenas()
        right += sum(pool.map(serve, range(16, 80)))
        print(right, session.memory_held / one_arena, resident_beside_arenas() - warm)
    """
    right, arenas, growth = map(float, script(code))
    assert right == 10_000
    assert arenas <= 8
    assert growth < 1 << 20
