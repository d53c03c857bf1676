"""A pickle of a session holds its model and its settings."""

import copy
import pickle
import shutil

import numpy as np
import pytest

import oarlock
from corpus_cases import Case
from running import DIGITS_MODEL, DIGITS_SAMPLE, python

IMAGE = np.load(DIGITS_SAMPLE)


def bits(session):
    return [array.tobytes() for array in session.run([IMAGE]).values()]


def round_trip(value):
    return pickle.loads(pickle.dumps(value))


def double_a_weight(program):
    name = program.parameters[0].name
    program.set_parameter(name, 2 * program.parameter(name))
    return program


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(DIGITS_MODEL, tmp_path / "model")


@pytest.mark.parametrize("path", ["model", "model/inference", "model/inference.json", "~/model"])
def test_a_pickle_outlives_the_working_directory_and_the_files(folder, monkeypatch, path):
    monkeypatch.chdir(folder.parent)
    monkeypatch.setenv("HOME", str(folder.parent))
    session = oarlock.Session(path)
    monkeypatch.chdir("/")
    (folder / "results.json").write_text("[]")
    pickled = pickle.dumps(session)
    shutil.rmtree(folder)
    assert bits(round_trip(pickle.loads(pickled))) == bits(session)
    with pytest.raises(oarlock.Error, match="no such file"):
        pickle.dumps(session)


@pytest.mark.parametrize("name", ["", "inference", "inference.json"])
def test_files_that_were_replaced_are_not_taken_for_the_model(folder, name):
    session = oarlock.Session(folder / name)
    double_a_weight(oarlock.load_program(folder)).save(folder / "inference.json")
    with pytest.raises(oarlock.Error, match="has changed since"):
        pickle.dumps(session)


def test_a_session_from_bytes_pickles(tmp_path):
    oarlock.load_program(DIGITS_MODEL).save(file := tmp_path / "model.onnx")
    session = oarlock.Session(file.read_bytes())
    assert bits(round_trip(session)) == bits(copy.deepcopy(session)) == bits(session)


def test_a_session_keeps_its_program_as_it_was():
    program = oarlock.load_program(DIGITS_MODEL)
    before = oarlock.Session(program)
    after = oarlock.Session(round_trip(double_a_weight(program)))
    assert bits(round_trip(before)) == bits(before) != bits(after)
    assert bits(after) == bits(oarlock.Session(program))


def test_settings_travel():
    options = {"passes": "off"}
    session = oarlock.Session(
        DIGITS_MODEL, "reference", 3, 1 << 24, options=options, shapes={"image": [None, 1, 32, 128]}
    )
    options.clear()
    again = round_trip(session)
    assert (again.threads, again.target, again.text()) == (3, session.target, session.text())
    with pytest.raises(oarlock.Error, match="memory_limit"):
        again.run([IMAGE.repeat(4000, axis=0)])


def test_the_default_thread_count_is_the_receivers(tmp_path):
    (file := tmp_path / "session").write_bytes(pickle.dumps(oarlock.Session(DIGITS_MODEL)))
    code = """
        import os, pickle, sys
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(pickle.load(open(sys.argv[1], "rb")).threads)
    """
    assert python(code, file).stdout == "1\n"


@pytest.mark.parametrize("model", ["ppocrv4_rec", "lenet_per_variable", "while_if_legacy"])
def test_a_real_model_survives(model):
    case = Case(model)
    case.assert_matches(round_trip(oarlock.Session(case.folder)).run(case.inputs))
