"""Puts the results into the README and the docs."""

import re
from pathlib import Path

from benchmarks import chart, tables
from benchmarks.comparison import Results
from benchmarks.headline import headline


def write_atomically(path: Path, text: str) -> None:
    unfinished = path.with_name(f".{path.name}.unfinished")
    unfinished.write_text(text)
    unfinished.replace(path)


def rewrite(page: Path, sections: dict[str, str]) -> None:
    text = page.read_text()
    for name, section in sections.items():
        place = re.search(f"<!-- bench:{name} -->\n(.*?)<!-- /bench -->", text, re.DOTALL)
        if not place:
            raise ValueError(f"{page} has no place for the section {name}")
        text = f"{text[: place.start(1)]}\n{section}\n{text[place.end(1) :]}"
    write_atomically(page, text)


def publish(results: Results, root: Path) -> None:
    rewrite(root / "docs/performance.md", tables.sections(results))
    if not results["avx2"]:
        rewrite(root / "README.md", {"headline": headline(results)})
        write_atomically(root / "docs/performance.svg", chart.draw(results))
