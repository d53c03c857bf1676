"""The code of docs/researchers.md."""

import re

import pytest

from project import ROOT
from running import python

GUIDE = (ROOT / "docs/researchers.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)


@pytest.fixture
def checkout(tmp_path):
    for name in "examples", "sdk":
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


def test_its_python_runs_as_one_script(checkout):
    assert "lab.square 2" in python("\n".join(blocks("python")), cwd=checkout).stdout


def test_its_commands_run(installed, checkout):
    opt, build = blocks("sh")
    assert "// After simplify" in installed.run("sh", "-ec", opt, cwd=checkout).stdout
    assert (checkout / "digits.oir").exists()
    assert "find-low-rank" in installed.run("sh", "-ec", build, cwd=checkout).stdout
