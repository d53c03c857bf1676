"""A model with a wrong attribute, operand or input gives a result or an error, never a crash."""

import contextlib
import random
import re

import numpy as np
import pytest
from paddle_cases import CASES
from paddle_exports import exported, feeds_of, is_quick

import oarlock

INTEGERS = [-(2**63), -(2**31), -9, -2, -1, 0, 1, 2, 3, 7, 2**31, 2**63 - 1]
# A huge count of iterations is a valid request.
NUMBER = re.compile(r"(?<!power_iters = )(?<=[ \[])-?\d+(?:\.\d+)?(?=[,\]}])")
LIST = re.compile(r"(?<== )\[[^\]]*\]")
FLAG = re.compile(r"\b(true|false)\b")
OPERAND = re.compile(r"(?<=[( ])%\d+(?=[,)])")
RESULT_TYPES = re.compile(r"^(.* = paddle\..*?) : .*$", re.MULTILINE)


def corrupted(lines, rng):
    """Changes one thing in one Paddle operation."""
    number = rng.choice([i for i, line in enumerate(lines) if " paddle." in line])
    line = lines[number]
    earlier = re.findall(r"%\d+", " ".join(lines[:number]))
    pattern, replacement = rng.choice(
        [
            (NUMBER, str(rng.choice(INTEGERS))),
            (LIST, str([rng.choice(INTEGERS[2:-2]) for _ in range(rng.randrange(6))])),
            (FLAG, rng.choice(["true", "false"])),
            (OPERAND, rng.choice(["none", *earlier])),
        ]
    )
    places = list(pattern.finditer(line))
    if places:
        place = rng.choice(places)
        line = line[: place.start()] + replacement + line[place.end() :]
    return "\n".join([*lines[:number], line, *lines[number + 1 :]])


def resized(array, rng):
    shape = [rng.choice([size, size, size, 0, 1, size + 1]) for size in array.shape]
    with np.errstate(all="ignore"):
        return np.resize(array * np.int64(rng.choice([1, 1, -1, 1000])), shape).astype(array.dtype)


def try_corruptions(folder, case, scratch, rounds):
    """Returns how many of them were refused."""
    rng = random.Random(case.key)
    oarlock.load_program(folder / "fixed").save(scratch)
    lines = RESULT_TYPES.sub(r"\1", scratch.read_text()).splitlines()
    refused = 2 * rounds
    for corrupt_model in [True, False] * rounds:
        text = corrupted(lines, rng) if corrupt_model else "\n".join(lines)
        feeds = {n: x if corrupt_model else resized(x, rng) for n, x in feeds_of(case).items()}
        with contextlib.suppress(oarlock.Error):
            session = oarlock.Session(text.encode(), threads=1, memory_limit=1 << 26)
            session.run({x.name: feeds[x.name] for x in session.inputs})
            refused -= 1
    return refused


@pytest.mark.parametrize("rounds", [2, pytest.param(20, marks=pytest.mark.slow)])
def test_corrupt_models_and_inputs_do_not_crash(pytestconfig, tmp_path, rounds):
    # A changed condition or count can make a valid loop that never ends.
    cases = [
        case
        for case in CASES.values()
        if (rounds > 2 or is_quick(case)) and not re.search("while_loop|powers|script", case.source)
    ]
    refused = sum(
        try_corruptions(
            exported(case.versions[-1], case, pytestconfig), case, tmp_path / "model.oir", rounds
        )
        for case in cases
    )
    assert 0.1 < refused / (2 * rounds * len(cases)) < 0.9
