"""Puts the results into the docs."""

import re
from pathlib import Path

from benchmarks import chart, tables


def write_atomically(path: Path, text: str) -> None:
    unfinished = path.with_name(f".{path.name}.unfinished")
    unfinished.write_text(text)
    unfinished.replace(path)


def publish(results: tables.Results, docs: Path) -> None:
    page = docs / "performance.md"
    text = page.read_text()
    for name, section in tables.sections(results).items():
        place = re.search(f"<!-- bench:{name} -->\n(.*?)<!-- /bench -->", text, re.DOTALL)
        if not place:
            raise ValueError(f"{page} has no place for the section {name}")
        text = f"{text[: place.start(1)]}\n{section}\n{text[place.end(1) :]}"
    write_atomically(page, text)
    if not results["avx2"]:
        write_atomically(docs / "performance.svg", chart.draw(results))
