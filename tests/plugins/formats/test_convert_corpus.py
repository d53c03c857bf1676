"""Each corpus model, written in each format, gives its results in oarlock and in Paddle."""

import pytest

import oarlock
from converting import NEW, OLD, outputs_of, run_on_paddle, save_with_inputs
from corpus_cases import MODELS, Case
from running import command

QUICK = {
    "bert_encoder_legacy",
    "bilstm_legacy",
    "bilstm_pir",
    "lcnet_textline_ori",
    "lenet_per_variable",
    "ppocr_cls_slim",
    "ppocr_cls_v2",
    "slanet_legacy",
    "slanet_pir",
    "while_if_legacy",
    "while_if_pir",
    "absent",
}
each_model = pytest.mark.parametrize(
    "model",
    [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in MODELS],
)


@pytest.fixture(
    scope="module", params=[(NEW, ".json"), (NEW, ".pdmodel"), (OLD, ".pdmodel")], ids=" ".join
)
def run_by_paddle(request, tmp_path_factory):
    """The converted graph of each model, after Paddle has run them all."""
    (version, suffix), folder, graphs = request.param, tmp_path_factory.mktemp("converted"), {}
    for model in MODELS if request.config.getoption("--full") else QUICK.intersection(MODELS):
        case = Case(model, 1)
        graphs[model] = save_with_inputs(
            oarlock.load_program(case.folder), folder / model, suffix, case.inputs
        )
    run_on_paddle(version, graphs.values())
    yield graphs
    for weights in folder.glob("*/*.pdiparams"):
        weights.unlink()


@each_model
def test_paddle_runs_it(run_by_paddle, model):
    Case(model, 1).assert_matches(outputs_of(run_by_paddle[model]))


@each_model
def test_it_survives_both_formats_with_the_same_weights(tmp_path, model):
    case = Case(model, 1)
    source, weights = case.folder, {path.read_bytes() for path in case.folder.glob("*.pdiparams")}
    for name in ("first.json", "second.pdmodel", "third.json"):
        command("convert", source, source := tmp_path / name)
        case.assert_matches(oarlock.Session(source).run(case.inputs))
        weights.add(source.with_suffix(".pdiparams").read_bytes())
    assert len(weights) == 1
    for path in tmp_path.iterdir():
        path.unlink()
