"""What test_thread_sanitizer.py runs in an interpreter that has the sanitizer.

python racing_jobs.py JOB ARGUMENT...
"""

import ctypes
import functools
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import cpu_harness
import numpy as np

import oarlock
from corpus_cases import Case
from project import BUILD

FOLDER = BUILD / "tests/threads"
THREADS = 3


@functools.cache
def worst_schedule():
    library = ctypes.CDLL(str(FOLDER / "worst_schedule.so"))
    library.wrap_cpu_kernels.restype = ctypes.c_bool
    assert library.wrap_cpu_kernels()
    return library


def bits(outputs):
    return [array.tobytes() for array in outputs.values()]


def run_twice_at_once(session, inputs):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(session.run, [inputs] * 2)
    assert bits(first) == bits(second)
    return first


def run_on_worst_schedule(model, inputs, **settings):
    """Gives the outputs, and the cpu backend's operators that ran."""
    schedule = worst_schedule()
    session = oarlock.Session(model, threads=THREADS, **settings)
    schedule.keep_in_step(2)
    outputs = run_twice_at_once(session, inputs)
    schedule.keep_in_step(1)
    return outputs, {step.op for step in session.placement if step.backend == "cpu"}


def planted(operator, is_racy, schedule):
    oarlock.load_plugins(FOLDER / "plugins/racy.so")
    x = np.arange(8, dtype=np.float32)

    def model(is_racy):
        meets = "false" if schedule == "worst" else "true"
        return f"""
            %x = builtin.input {{name = "x"}} : f32[8]
            %y = {operator}(%x) {{is_racy = {is_racy}, meets = {meets}}}
            builtin.output(%y) {{name = "y"}}
        """.encode()

    if schedule == "worst":
        outputs, _ = run_on_worst_schedule(model(is_racy), [x])
    elif operator == "racy.runs":
        outputs = run_twice_at_once(oarlock.Session(model(is_racy), threads=1), [x])
    else:
        # A process's first worker is a plain thread, and later ones are TBB's.
        for faulty in ["false"] + [is_racy] * 3:
            outputs = oarlock.Session(model(faulty), threads=2).run([x])
            time.sleep(0.1)
    assert outputs["y"].tolist() == x.tolist()


def kernels():
    """The random cases of the cpu backend's own tests."""
    reached = set()
    for family in cpu_harness.FAMILIES:
        for _, text, inputs, _ in cpu_harness.programs(family):
            for passes in ("off", None):
                reached |= run_on_worst_schedule(text.encode(), inputs, passes=passes)[1]
    assert reached == cpu_harness.cpu_kernels()


def kernels_that_share_scratch():
    worst_schedule().give_all_threads_one_number()
    model = b"""
        %x = builtin.input {name = "x"} : f32[8,128,32]
        %y = tensor.attention(%x, %x, %x) {scale = 1.0}
        builtin.output(%y) {name = "y"}"""
    run_on_worst_schedule(model, [np.ones((8, 128, 32), np.float32)])


def corpus(model, index, schedule):
    case = Case(model, int(index))
    if schedule == "worst":
        outputs, _ = run_on_worst_schedule(case.folder, case.inputs)
    else:
        outputs = run_twice_at_once(oarlock.Session(case.folder, threads=THREADS), case.inputs)
    case.assert_matches(outputs)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
