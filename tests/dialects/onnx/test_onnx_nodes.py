"""ONNX's own node tests, through the `onnx.backend` interface."""

import re

import onnx
import pytest
from onnx_node_cases import all_cases, is_counted, outcome

import oarlock
from project import ROOT

# A change of either number must also reach docs/onnx.md.
COUNTED, PASSED = 1987, 1870
MANUAL = (ROOT / "docs/onnx.md").read_text()


@pytest.fixture(scope="module")
def cases():
    return all_cases()


def check_outcomes(cases, **settings):
    outcomes = {case.name: outcome(case, **settings) for case in cases}
    assert {name: text for name, (verdict, text) in outcomes.items() if verdict == "wrong"} == {}
    counted = [outcomes[case.name] for case in cases if is_counted(case)]
    assert (len(counted), sum(verdict == "passed" for verdict, _ in counted)) == (COUNTED, PASSED)
    assert PASSED >= 0.9 * COUNTED


def test_no_case_is_wrong_and_the_count_holds(cases):
    check_outcomes(cases)


@pytest.mark.slow
def test_the_same_without_passes(cases):
    check_outcomes(cases, options={"passes": "off"})


def test_the_manual_gives_the_count_and_every_missing_operator():
    assert f"{PASSED:,} of the {COUNTED:,}" in MANUAL
    defined = {op.name.removeprefix("onnx.") for op in oarlock.operators()} | {"Constant"}
    standard = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    section = MANUAL.partition("### Operators that are missing")[2].partition("\n#")[0]
    assert set(re.findall(r"`(\w+)`", section)) == standard - defined
