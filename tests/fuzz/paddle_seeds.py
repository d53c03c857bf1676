"""Small Paddle models for the fuzzers to start from: those of the differential tests."""

import sys

from project import ROOT

sys.path += [str(ROOT / "tests/dialects/paddle"), str(ROOT / "tests/plugins/formats")]


def models(version):
    """The graph file of each case. Some come again with dimensions left open."""
    from paddle_cases import CASES
    from paddle_exports import export_all, is_quick

    folder = export_all(version, True)
    for case in CASES.values():
        for graph in (folder / case.key).glob("*/model.*" if is_quick(case) else "fixed/model.*"):
            if graph.suffix in (".pdmodel", ".json"):
                yield graph
