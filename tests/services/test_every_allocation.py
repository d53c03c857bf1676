"""The quick run of allocation_test.cpp fails a sample of each job's allocations. This fails all."""

import pytest

from project import BUILD
from running import run_process


@pytest.mark.slow
def test_every_allocation_may_fail():
    result = run_process(BUILD / "tests/bin/services_test", env={"FAIL_EVERY_ALLOCATION": 1})
    assert "SUCCESS" in result.stdout
