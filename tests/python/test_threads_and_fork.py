"""Threads, signals and forks. Most run in an interpreter of their own."""

import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oarlock
from project import BUILD
from running import COUNT_THREADS, COUNT_UP, DIGITS_MODEL, PROBE_PLUGIN, python, run_process

PRELUDE = f"""
import os, signal, sys, threading, time
import numpy as np
import oarlock

oarlock.load_plugins({str(PROBE_PLUGIN)!r})
MODEL = {str(DIGITS_MODEL)!r}
COUNT_THREADS, COUNT_UP = {COUNT_THREADS.encode()}, {COUNT_UP.encode()}
image = np.random.default_rng(0).random((8, 1, 32, 2000), np.float32)

def threads_that_ran(session):
    # One job may go without a worker that is just leaving, or standing down for another program.
    for _ in range(3):
        count = int(session.run([np.float32([0])])["threads"])
        if count == session.threads:
            break
    return count

def bits(session):
    return [array.tobytes() for array in session.run([image]).values()]
"""


def script(code, **options):
    return python(PRELUDE + textwrap.dedent(code), **options).stdout


@pytest.mark.parametrize("threads", [1, 2, 3, 8])
def test_as_many_threads_work_as_were_asked_for(threads):
    code = f"print(threads_that_ran(oarlock.Session(COUNT_THREADS, threads={threads})))"
    assert script(code) == f"{threads}\n"


def test_the_default_thread_count_follows_affinity():
    code = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(oarlock.Session(MODEL).threads)
    """
    assert script(code) == "1\n"


def test_the_default_thread_count_follows_the_quota(tmp_path):
    if run_process("unshare", "--map-root-user", "--mount", "true", status=(0, 1)).returncode:
        pytest.skip("this user cannot make a namespace in which to mount a mock of the cgroups")
    for group in tmp_path, tmp_path / "cpu":  # Of either version.
        group.mkdir(exist_ok=True)
        (group / "cpu.max").write_text("50000 100000\n")
    with_mock = ["sh", "-c", 'mount --bind "$0" /sys/fs/cgroup && exec "$@"', tmp_path]
    code = "import oarlock, sys; print(oarlock.Session(sys.argv[1]).threads)"
    job = [sys.executable, "-c", code, DIGITS_MODEL]
    assert run_process("unshare", "--map-root-user", "--mount", *with_mock, *job).stdout == "1\n"


@pytest.mark.parametrize("threads", [2, 5])
def test_runs_go_on_when_no_thread_can_start(threads):
    code = f"""
        import resource
        want = bits(oarlock.Session(MODEL, threads=1))
        session = oarlock.Session(MODEL, threads={threads})
        if os.getuid() == 0:
            os.setuid(65534)  # The limit does not bind root.
        resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))
        print(all(bits(session) == want for _ in range(20)))
    """
    assert script(code) == "True\n"


def test_a_child_forked_after_a_run_gives_the_same_result_on_two_threads():
    code = """
        session = oarlock.Session(MODEL, threads=2)
        counter = oarlock.Session(COUNT_THREADS, threads=2)
        want, _ = bits(session), threads_that_ran(counter)
        for who in ("child", "grandchild"):
            if os.fork():
                os.wait()
                break
            signal.alarm(60)
            fresh = oarlock.Session(MODEL, threads=2)
            same = bits(session) == want, bits(fresh) == want
            print(who, *same, threads_that_ran(counter), flush=True)
        print(bits(session) == want, flush=True)
    """
    assert script(code) == "child True True 2\ngrandchild True True 2\n" + "True\n" * 3


@pytest.mark.parametrize("limit", ["None", "int(1.5 * first.memory_held)"])
def test_a_child_forked_during_another_threads_run_works(limit):
    code = f"""
        first = oarlock.Session(MODEL, threads=2)
        want = bits(first)
        session, done = oarlock.Session(MODEL, threads=2, memory_limit={limit}), threading.Event()
        def keep_running():
            while not done.is_set():
                bits(session)
        threading.Thread(target=keep_running).start()
        for _ in range(20):
            if os.fork() == 0:
                signal.alarm(60)
                os._exit(bits(session) != want)
            print(os.wait()[1], end="", flush=True)
        done.set()
    """
    assert script(code) == "0" * 20


def test_concurrent_runs_of_mixed_sizes_give_a_lone_runs_bits():
    session = oarlock.Session(DIGITS_MODEL, threads=2)
    random = np.random.default_rng(0)
    images = [random.random((1 + i % 3, 1, 32, 8 + 13 * i), np.float32) for i in range(100)]

    def bits(image):
        return [array.tobytes() for array in session.run([image]).values()]

    want = list(map(bits, images))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(bits, images * 10)) == want * 10


def test_another_python_thread_can_interrupt_an_endless_run():
    # The timer's thread needs the GIL to send the signal.
    code = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.alarm(60)
        session = oarlock.Session(COUNT_UP)
        try:
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            session.run([np.int64(2**62)])
        except KeyboardInterrupt:
            print("interrupted", session.run([np.int64(5)])["count"])
    """
    assert script(code) == "interrupted 5\n"


def test_a_session_answers_while_a_python_pass_compiles_a_new_shape():
    code = f"""
        signal.alarm(20)
        oarlock.load_plugins({str(BUILD / "tests/threads/plugins/fixed_shapes.so")!r})
        is_compiling, is_answered = threading.Event(), threading.Event()
        is_answered.set()

        @oarlock.ir.program_pass()
        def wait(builder):
            is_compiling.set()
            is_answered.wait()

        session = oarlock.Session(MODEL, "fixed", passes=["wait"])
        want = bits(session)
        is_compiling.clear(), is_answered.clear()
        threading.Thread(target=session.run, args=[[image[:1]]]).start()
        is_compiling.wait()
        print(len(session.placement) > 0, bits(session) == want)
        is_answered.set()
    """
    assert script(code) == "True True\n"


def test_idle_workers_sleep():
    code = """
        def states():
            tasks = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
            stats = [open(f"/proc/self/task/{task}/stat").read() for task in tasks]
            return {stat.rpartition(") ")[2][0] for stat in stats}
        session = oarlock.Session(MODEL, threads=3)
        bits(session)
        deadline = time.monotonic() + 10
        while states() != {"S"} and time.monotonic() < deadline:
            time.sleep(0.05)
        print(*states())
    """
    assert script(code) == "S\n"
