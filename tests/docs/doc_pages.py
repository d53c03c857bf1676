"""The pages of the manual, each taken apart into its prose and its fenced blocks."""

import re
import textwrap
from dataclasses import dataclass

import pytest

from project import ROOT

MARK = r"^ *<!-- (not run|from|file|prints): (.+) -->\n"
BLOCK = re.compile(
    rf"(?P<marks>(?:{MARK})*)^ *(?P<fence>```+|~~~+)(?P<language>.*)\n"
    r"(?P<code>(?:.*\n)*?) *(?P=fence)$",
    re.MULTILINE,
)


@dataclass
class Block:
    place: str
    language: str
    code: str
    marks: list[tuple[str, str]]

    def marked(self, kind):
        return [text for mark, text in self.marks if mark == kind]


class Page:
    def __init__(self, path):
        self.path, text = path, path.read_text()
        self.prose = BLOCK.sub("", text)
        self.blocks = [
            Block(
                f"{path.name}:{len(text[: found.start('code')].splitlines())}",
                found["language"],
                textwrap.dedent(found["code"]),
                re.findall(MARK, found["marks"], re.MULTILINE),
            )
            for found in BLOCK.finditer(text)
        ]
        self.spans = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", self.prose)]


PAGES = [Page(path) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.path.name)
