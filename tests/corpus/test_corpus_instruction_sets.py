"""Whole models also pass on the narrower vectors of older CPUs."""

import pytest

from project import ROOT, corpus_model
from running import python

MODELS = ["ppocrv4_det", "ppocrv4_rec", "ppocr_cls", "resnet50_pir", "bert_encoder_pir"]


@pytest.mark.parametrize("limit", ["avx2", "baseline"])
def test_models_pass_with_the_instruction_set_capped(limit):
    corpus_model(MODELS[0])
    code = """
        import sys, oarlock
        from corpus_cases import Case
        for model in sys.argv[1:]:
            case = Case(model)
            case.assert_matches(oarlock.Session(case.folder).run(case.inputs))
            print(model)
    """
    result = python(code, *MODELS, env={"OARLOCK_MAX_ISA": limit}, cwd=ROOT / "tests")
    assert result.stdout.split() == MODELS
