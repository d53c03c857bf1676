"""How the engines' measurements become a figure for each, and a lead for oarlock."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.process import ENGINES

Results = dict[str, Any]


@dataclass(frozen=True)
class Lead:
    """How many times better oarlock is than its closest peer: the median and range by round."""

    peer: str
    ratio: float
    low: float
    high: float


def median_of(result: Results, key: str = "round_ms") -> float:
    """`key` names a value for each round, or a single one."""
    return float(np.median(result[key]))


def lead_of(engines: Results, key: str = "round_ms", more_is_better: bool = False) -> Lead | None:
    """Only values of one round are compared: the machine's speed differs between rounds."""

    def over(peer: str) -> Lead:
        ours, theirs = engines["oarlock"][key], engines[peer][key]
        ratios = np.divide(ours, theirs) if more_is_better else np.divide(theirs, ours)
        return Lead(peer, float(np.median(ratios)), float(ratios.min()), float(ratios.max()))

    peers = [name for name in engines if ENGINES[name].package != "oarlock"]
    if "oarlock" not in engines or not peers:
        return None
    return min(map(over, peers), key=lambda lead: lead.ratio)
