"""The quick run of allocation_test.cpp fails a sample of each job's allocations. This fails all."""

import itertools

import pytest

from project import BUILD
from running import run_process

PROGRAM = BUILD / "tests/bin/services_test"
pytestmark = pytest.mark.slow


def test_every_allocation_may_fail():
    result = run_process(PROGRAM, env={"FAIL_EVERY_ALLOCATION": 1})
    assert "SUCCESS" in result.stdout


@pytest.mark.parametrize("mode", [{}, {"FAILURE_LASTS": 1}], ids=["once", "lasting"])
def test_every_allocation_of_tbbs_start_may_fail(mode):
    for count in itertools.count():
        env = {"ALLOCATIONS_UNTIL_FAILURE": count, **mode}
        result = run_process(PROGRAM, "--no-skip", "--test-case=starting TBB", env=env, timeout=30)
        assert "SUCCESS" in result.stdout
        if "none failed" in result.stdout:
            break
    assert count > 0
