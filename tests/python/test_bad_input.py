"""Each mistake raises oarlock.Error, which names the file or operator and the cause."""

import random
import shutil

import numpy as np
import pytest

import oarlock
from project import corpus_model
from running import DIGITS_MODEL, DIGITS_SAMPLE

IMAGE = np.load(DIGITS_SAMPLE)


def error_of(function, *arguments, **keywords):
    with pytest.raises(oarlock.Error) as caught:
        function(*arguments, **keywords)
    assert caught.value.code != "internal"
    return str(caught.value)


@pytest.fixture(params=["pir", "legacy"])
def files(request, tmp_path):
    """The graph and the weights of a copy of a model."""
    source = DIGITS_MODEL if request.param == "pir" else corpus_model("mtcnn_pnet")
    folder = shutil.copytree(source, tmp_path / "my model")
    weights = folder / "inference.pdiparams"
    return {"graph": next(path for path in folder.iterdir() if path != weights), "weights": weights}


def test_a_missing_model_is_named(tmp_path):
    assert str(tmp_path / "nowhere") in error_of(oarlock.Session, tmp_path / "nowhere")
    assert str(tmp_path) in error_of(oarlock.Session, tmp_path)


def test_missing_weights_are_named(files):
    files["weights"].unlink()
    assert "inference.pdiparams" in error_of(oarlock.Session, files["graph"])


@pytest.mark.parametrize("part", ["graph", "weights"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.99])
def test_a_truncated_file_is_named(files, part, kept):
    contents = files[part].read_bytes()
    files[part].write_bytes(contents[: int(kept * len(contents))])
    assert str(files[part]) in error_of(oarlock.Session, files["graph"].parent)


@pytest.mark.parametrize("part", ["graph", "weights"])
def test_a_file_of_noise_is_named(files, part):
    files[part].write_bytes(random.Random(0).randbytes(5000))
    assert str(files[part]) in error_of(oarlock.Session, files["graph"].parent)


def test_changed_bytes_give_a_result_or_an_error(files):
    # Saving drops the Python call stacks that fill most of a legacy graph and that nothing reads.
    oarlock.load_program(files["graph"]).save(files["graph"])
    graph, weights = files["graph"].read_bytes(), files["weights"].read_bytes()
    (declared,) = oarlock.load_program(graph, weights).inputs
    x = np.ones((1, declared.shape[1], 32, 32), np.float32)
    choose, refused = random.Random(0), 0
    for _ in range(300):
        changed = bytearray(graph)
        changed[choose.randrange(len(graph))] = choose.choice(b"\0\1\2\xff0129-")
        try:
            oarlock.Session(oarlock.load_program(changed, weights), memory_limit=1 << 28).run([x])
        except oarlock.Error as error:
            assert error.code != "internal", error
            refused += 1
    assert refused > 30


def test_unknown_operators_are_listed_together(tmp_path):
    graph = shutil.copytree(DIGITS_MODEL, tmp_path / "model") / "inference.json"
    text = graph.read_text()
    graph.write_text(
        text.replace("1.hardswish", "1.first_novelty").replace("1.softmax", "1.second_one")
    )
    message = error_of(oarlock.Session, graph)
    assert "first_novelty" in message and "second_one" in message


BAD_RUNS = {
    "wrong name": ({"picture": IMAGE}, ["picture", "image"]),
    "extra name": ({"image": IMAGE, "mask": IMAGE}, ["mask"]),
    "no input": ({}, ["image"]),
    "too many": ([IMAGE, IMAGE], ["1", "2"]),
    "rank": ([IMAGE[0]], ["image", "[1, 32, 128]"]),
    "dtype": ([IMAGE.astype(np.float64)], ["image", "f32", "f64"]),
    "channels": ([IMAGE.repeat(3, axis=1)], ["conv", "3"]),
    "too low for the filter": ([IMAGE[:, :, :8]], ["conv"]),
    "text": ({"image": np.array(["a"])}, ["image", "<U1"]),
    "none": ({"image": None}, ["image", "object"]),
    "ragged": ({"image": [[1], [1, 2]]}, ["image", "not an array"]),
    "bare array": (IMAGE, ["dict or a list"]),
}


@pytest.mark.parametrize("name", BAD_RUNS)
def test_a_bad_input_is_explained_and_the_session_goes_on(name):
    inputs, words = BAD_RUNS[name]
    session = oarlock.Session(DIGITS_MODEL)
    (before,) = session.run([IMAGE]).values()
    for _ in range(2):
        message = error_of(session.run, inputs)
        assert all(word in message for word in words), message
    assert np.array_equal(*session.run([IMAGE]).values(), before)


@pytest.mark.parametrize(
    ("settings", "word"),
    [
        ({"device": "abacus"}, "abacus"),
        ({"device": "cpu:7"}, "7"),
        ({"device": "cpu:x"}, "cpu:x"),
        ({"device": 0}, "device"),
        ({"threads": 0}, "threads"),
        ({"threads": "2"}, "threads"),
        ({"threads": 10**9}, "threads"),
        ({"memory_limit": -1}, "memory_limit"),
        ({"options": {"colour": "red"}}, "colour"),
        ({"options": {"passes": "-no-such-pass"}}, "no-such-pass"),
        ({"options": "passes=off"}, "options"),
    ],
    ids=repr,
)
def test_a_bad_setting_is_named(settings, word):
    assert word in error_of(oarlock.Session, DIGITS_MODEL, **settings)


@pytest.mark.parametrize("model", [None, 3, b"", "", "a\0b"], ids=repr)
def test_what_is_no_model_is_refused(model):
    assert error_of(oarlock.Session, model)


def test_a_failed_save_names_the_file(tmp_path):
    program = oarlock.load_program(DIGITS_MODEL)
    for path in (tmp_path / "no folder/model.oir", tmp_path / "model.unheard-of"):
        assert str(path) in error_of(program.save, path)
    assert list(tmp_path.iterdir()) == []
