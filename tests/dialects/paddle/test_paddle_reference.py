"""docs/paddle-operators.md ends in a table of the operator records. Run this file to rewrite it:

PYTHONPATH=build/dev/python:tests python tests/dialects/paddle/test_paddle_reference.py
"""

import oarlock
from project import ROOT

PAGE = ROOT / "docs/paddle-operators.md"
HEADER = "| Operator | Signature | Meaning |\n|---|---|---|\n"


def current_page():
    rows = []
    for op in sorted(oarlock.operators()):
        if op.name.startswith("paddle."):
            signature = op.signature.translate({ord("|"): r"\|", ord("#"): "", ord("~"): ""})
            cells = (f"`{op.name.removeprefix('paddle.')}`", signature and f"`{signature}`", op.doc)
            rows.append(f"| {' | '.join(cells)} |\n")
    return PAGE.read_text().partition(HEADER)[0] + HEADER + "".join(rows)


def test_the_reference_matches_the_records():
    assert PAGE.read_text() == current_page(), __doc__


if __name__ == "__main__":
    PAGE.write_text(current_page())
