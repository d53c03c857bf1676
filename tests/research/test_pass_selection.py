"""Stages, choosing passes, layer names, and `oarlock opt`."""

import re

import numpy as np
import pytest
from research_support import X, names, run, text

import oarlock
from benchmarks.large_program import program_text
from oarlock import ir
from project import corpus_model
from running import DIGITS_MODEL, command, python

REPEATED = text("%a = tensor.exp(%x)\n%b = tensor.exp(%x)\n%y = tensor.sub(%a, %b)")


def test_passes_run_at_their_stages_and_only_when_asked_for():
    seen = []

    def watcher(stage, order):
        def note(b):
            seen.append((stage, order, {op.name.partition(".")[0] for op in b.body.walk()}))

        return ir.program_pass(name=f"watch-{stage}-{order}", stage=stage, order=order)(note)

    places = [("final", 0), ("tensor", 1000), ("tensor", 5), ("source", 0)]
    watchers = [watcher(*place) for place in places]
    oarlock.Session(DIGITS_MODEL)
    assert seen == []
    oarlock.Session(DIGITS_MODEL, passes=watchers)
    assert [entry[:2] for entry in seen] == places[::-1]
    assert [entry[2] - {"builtin"} for entry in seen[:3]] == [{"paddle"}, {"tensor"}, {"tensor"}]
    assert "cpu" in seen[3][2]


def test_a_backends_pass_runs_when_that_backend_is_chosen():
    code = """
        import sys, oarlock
        oarlock.ir.program_pass(name="mine", backend="reference")(lambda b: print("ran"))
        for settings in {}, {"device": "reference"}, {"device": "reference", "passes": "-mine"}:
            oarlock.Session(sys.argv[1], **settings)
            print("made")
    """
    assert python(code, DIGITS_MODEL).stdout.split() == ["made", "ran", "made", "made"]


@pytest.mark.parametrize(
    ("settings", "exps"),
    [
        ({}, 1),
        ({"passes": "off"}, 2),
        ({"passes": ["-merge-duplicates", "-clean-up"]}, 2),
        ({"passes": "off, merge-duplicates"}, 1),
        ({"passes": ["+clean-up"], "options": {"passes": "off"}}, 1),
    ],
)
def test_a_session_adds_and_leaves_out_passes(settings, exps):
    placement = oarlock.Session(REPEATED, "reference", **settings).placement
    assert [step.op for step in placement].count("tensor.exp") == exps
    assert names(oarlock.optimize(REPEATED, "reference", **settings)).count("tensor.exp") == exps


@pytest.mark.parametrize(
    ("passes", "message"), [(["simplfy"], "no pass 'simplfy'.* simplify"), ([1], "must be names")]
)
def test_a_bad_choice_of_passes_is_named(passes, message):
    with pytest.raises(oarlock.Error, match=message):
        oarlock.Session(REPEATED, passes=passes)


@pytest.mark.parametrize(
    "name", ["ppocrv4_rec", "ppocrv5_mobile_det", "slanet_pir", "bert_encoder_legacy"]
)
def test_operations_keep_the_name_of_their_layer(name):
    def layers(model, *operators):
        return {op.location for op in model.body.walk() if op.name in operators}

    lowered = oarlock.run_passes(corpus_model(name), ["lower"])
    optimised = oarlock.optimize(lowered, "reference")
    for operator in "tensor.conv", "tensor.matmul", "tensor.softmax":
        assert layers(optimised, operator) <= layers(lowered, operator)
    placement = oarlock.Session(corpus_model(name)).placement
    assert {step.location for step in placement} <= layers(lowered, *names(lowered)) - {""}
    linear = {step.location for step in placement if step.op == "cpu.conv_chain"}
    assert linear and linear <= layers(
        lowered, "tensor.conv", "tensor.conv_transpose", "tensor.matmul"
    )


SEALED = """
%one = builtin.constant [1] : f32[]
%sum = tensor.add(%x, %one)
%y = lab.sealed(%sum) region(%v: f32[?]) {
  %same = builtin.constant [1] : f32[]
  %w = tensor.mul(%v, %same)
  %z = tensor.sub(%w, %same)
  builtin.yield(%z)
}"""


@pytest.mark.parametrize("is_compiled", [False, True])
def test_passes_keep_isolated_regions_closed_and_leave_compiled_ones(is_compiled):
    traits = ["pure", "isolated"] + ["compiled_regions"] * is_compiled
    ir.Dialect("lab").operator("x -> y {body}", name="sealed", traits=traits)(lambda x, body: x)
    optimised = oarlock.optimize(text(SEALED), "reference")
    assert ("tensor.mul" in names(optimised)) == is_compiled
    assert len(list(optimised.body.walk("builtin.constant"))) == 2


def test_opt_prints_the_program_after_each_pass(tmp_path):
    (tmp_path / "m.oir").write_bytes(REPEATED)

    def stages(*arguments):
        printed = command("opt", tmp_path / "m.oir", "--print-after-each", *arguments).stdout
        parts = re.split(r"^// After (.*)\n", printed, flags=re.MULTILINE)
        return list(zip(parts[1::2], parts[2::2]))

    named = stages("--passes", "lower,merge-duplicates")
    assert [(name, after.count("exp")) for name, after in named] == [
        ("lower", 2),
        ("merge-duplicates", 1),
    ]
    everything = dict(stages())
    assert {"inline", "lower", "simplify", "cpu-fuse-elementwise"} <= everything.keys()
    for printed in everything.values():
        assert np.array_equal(run(printed.encode()), X * 0)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%y = tensor.neg(%z)", "line 2, column 17: %z is not defined"),
        ("\n  %y = tensor.matmul(%x, none)", "line 3, column 3: tensor.matmul"),
        ("%y = tensor.softmax(%x) {axis = 3} : f32[?]", "line 2, column 1: tensor.softmax"),
        ("%y = tensor.neg(%x)\n builtin.yield(%y)", "line 3, column 2: builtin.yield"),
        ("%y = paddle.softmax(%x) {axis = 3} : f32[?]", "line 2, column 1: paddle.softmax"),
        (
            '\n%y = func.call(%x) {callee = "f"} : f32[?]',
            "line 3, column 1: func.call: there is no function 'f'",
        ),
    ],
    ids=["syntax", "signature", "shape rule", "verifier", "lowering", "pass"],
)
def test_opt_says_where_an_error_is(body, message, tmp_path):
    (tmp_path / "m.oir").write_bytes(text(body))
    assert message in command("opt", tmp_path / "m.oir", status=1).stderr


def test_a_long_chain_is_parsed_optimised_and_printed_without_recursion():
    optimised = oarlock.optimize(program_text(20_000), "reference")
    assert str(optimised).count("tensor.silu") == 2_000 and "transpose(" not in str(optimised)
