"""Working memory: what is held, given back and bounded."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import oarlock
from project import unless_sanitized
from running import DIGITS_MODEL

MIB = 1 << 20
SMALL = np.ones((1, 1, 32, 64), np.float32)
LARGE = np.ones((48, 1, 32, 16000), np.float32)

without_sanitizer = unless_sanitized("it holds on to freed memory")


def resident_bytes():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def output(session, image):
    (array,) = session.run([image]).values()
    return array


def working_bytes(image):
    session = oarlock.Session(DIGITS_MODEL, threads=2)
    output(session, image)
    return session.memory_held


@without_sanitizer
def test_release_memory_gives_the_arena_back_to_the_system():
    session = oarlock.Session(DIGITS_MODEL)
    want = output(session, LARGE)
    held, before = session.memory_held, resident_bytes()
    assert held > 16 * MIB
    session.release_memory()
    assert session.memory_held == 0
    assert before - resident_bytes() > 0.8 * held
    assert np.array_equal(output(session, LARGE), want)


def growth_over_2000_sizes():
    session = oarlock.Session(DIGITS_MODEL)
    pixels = np.ones(32 * 2400, np.float32)
    widths = [2400, *np.random.default_rng(0).permutation(np.arange(100, 2400))]
    images = [pixels[: 32 * width].reshape(1, 1, 32, width) for width in widths]
    for index, image in enumerate(images):
        output(session, image)
        if index == 300:
            resident = resident_bytes()
    held, growth = session.memory_held, resident_bytes() - resident
    # The widest need not need the most, since each width has tiles of its own.
    needs = []
    for image in images:
        session.release_memory()
        output(session, image)
        needs.append(session.memory_held)
    return held - max(needs), growth


@without_sanitizer
def test_memory_stays_flat_over_2000_sizes():
    # In a process of its own: the kernel may at any time turn other tests' heap into huge pages.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        held, resident = child.submit(growth_over_2000_sizes).result()
    assert held == 0
    assert resident < MIB


def test_a_run_over_the_limit_is_refused_and_the_next_one_works():
    session = oarlock.Session(DIGITS_MODEL, memory_limit=MIB)
    want = output(session, SMALL)
    with pytest.raises(oarlock.Error, match="limit") as caught:
        output(session, LARGE)
    assert caught.value.code == "out_of_memory"
    assert session.memory_held <= MIB
    assert np.array_equal(output(session, SMALL), want)


def test_runs_that_fit_only_alone_take_turns():
    image = LARGE[:2]
    limit = working_bytes(image) * 3 // 2
    session = oarlock.Session(DIGITS_MODEL, threads=2, memory_limit=limit)
    want = output(session, image)

    def run(_):
        return np.array_equal(output(session, image), want), session.memory_held

    with ThreadPoolExecutor(4) as pool:
        matches, held = zip(*pool.map(run, range(24)))
    assert all(matches)
    assert max(held) <= limit
