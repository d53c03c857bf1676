"""What an application's compiler sees."""

from pathlib import Path

from project import ROOT
from running import run_process


def test_application_headers_show_no_ir_or_kernel_types():
    api, sdk = ROOT / "runtime/api/include", ROOT / "sdk/include"
    rule = run_process(
        "g++", "-std=c++20", "-MM", "-I", api, "-I", sdk, api / "oarlock/oarlock.hpp"
    )
    read = {Path(word) for word in rule.stdout.split() if word.startswith("/")}
    assert {path.name for path in read if not path.is_relative_to(api)} == {"base.h", "dtype.hpp"}
