"""What the stages share: their settings, and a record of each check."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

BUNDLE = Path(__file__).resolve().parents[2]
TEST_PLUGINS = BUNDLE / "lib/oarlock/testing"
GPU_TESTS = BUNDLE / "tests/backends/gpu"


class NotRun(Exception):
    """The check proves nothing here, for this reason."""


@dataclass
class Report:
    device: str
    quick: bool = False
    only: str = ""
    checks: list[dict[str, str]] = field(default_factory=list)

    def check(self, name: str, action: Callable[[], str]) -> None:
        """`action` gives a remark, or raises. One failure does not hide the others."""
        if self.only not in name:
            return
        start = time.monotonic()
        try:
            outcome, remark = "passed", action()
        except NotRun as reason:
            outcome, remark = "not run", str(reason)
        except Exception as error:
            outcome, remark = "FAILED", f"{type(error).__name__}: {error}"
        print(f"{outcome:8}{time.monotonic() - start:5.0f} s  {name}: {remark}")
        self.checks.append({"name": name, "outcome": outcome, "remark": remark})

    def count(self, outcome: str) -> int:
        return sum(check["outcome"] == outcome for check in self.checks)
