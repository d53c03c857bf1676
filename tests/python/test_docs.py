"""The examples and links of the README and the manual."""

import re
import shlex

import pytest

from project import ROOT
from running import command, python

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/usage.md"])
def test_examples_run(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    text = (ROOT / page).read_text()
    scripts = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    commands = re.findall(r"^oarlock (\w+ examples/.*)", text, re.MULTILINE)
    assert scripts and commands
    for script in scripts:
        assert python(script, cwd=tmp_path).stdout
    for line in commands:
        assert command(*shlex.split(line), cwd=tmp_path).stdout


@pytest.mark.parametrize("page", ["docs/moving-from-paddle.md", "docs/services.md"])
def test_python_examples_run(page):
    text = (ROOT / page).read_text()
    scripts = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert scripts and all(python(script, cwd=ROOT).stdout for script in scripts)


def test_links_lead_to_files():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\(([\w./-]+\.(?:md|svg))[#)]", page.read_text())
    ]
    assert links and [link for link in links if not link.exists()] == []
