"""The code of docs/tensors.md, and what an application's compiler sees."""

import re
from pathlib import Path

import pytest

from project import ROOT
from running import python, run_process

PAGE = (ROOT / "docs/tensors.md").read_text()


def blocks_of(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("index", range(len(blocks_of("python"))))
def test_a_python_example_runs(index, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    assert python(blocks_of("python")[index], cwd=tmp_path).stdout


def test_the_cpp_example_builds_against_an_install(installed, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(blocks_of("cmake")[0])
    (tmp_path / "fit.cpp").write_text(blocks_of("cpp")[0])
    installed.build(tmp_path, tmp_path / "build")
    assert f"It prints `{installed.run(tmp_path / 'build/fit').stdout.strip()}`" in PAGE


def test_application_headers_show_no_ir_or_kernel_types():
    api, sdk = ROOT / "runtime/api/include", ROOT / "sdk/include"
    rule = run_process(
        "g++", "-std=c++20", "-MM", "-I", api, "-I", sdk, api / "oarlock/oarlock.hpp"
    )
    read = {Path(word) for word in rule.stdout.split() if word.startswith("/")}
    assert {path.name for path in read if not path.is_relative_to(api)} == {"base.h", "dtype.hpp"}
