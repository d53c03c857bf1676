"""Fails each write of a save in turn: it reports the cause, and leaves old files and no litter."""

import itertools

import pytest

from project import FAILING_WRITES
from running import DIGITS_MODEL, DIGITS_SAMPLE, command, identity, python
from support.sanitizer import preloading

PRELOAD = preloading(FAILING_WRITES)

SAVE_WITH_EACH_FAILURE = """
    import ctypes, itertools, os, pathlib, sys
    import oarlock

    library, model, target = map(pathlib.Path, sys.argv[1:])
    writes = ctypes.c_int.in_dll(ctypes.CDLL(library), "writes_until_failure")
    old, new = oarlock.load_program(model), oarlock.load_program(model)
    weight = new.parameters[0].name
    new.set_parameter(weight, 2 * new.parameter(weight))

    def save(program):
        if target.suffix == ".pdparams":
            oarlock.save({weight: program.parameter(weight)}, target)
        else:
            program.save(target)

    def files():
        return {path.name: path.read_bytes() for path in target.parent.iterdir()}

    save(new)
    new_files, descriptors = files(), os.listdir("/proc/self/fd")
    for count in itertools.count():
        save(old)
        old_files = files()
        writes.value = count
        try:
            save(new)
            break
        except oarlock.Error as error:
            assert error.code == "io" and "No space left" in str(error), error
            assert str(target.parent) in str(error), error
        assert os.listdir("/proc/self/fd") == descriptors
        if files() != old_files:
            # Only the last rename of a pair of files comes after the new model counts.
            assert (oarlock.load_program(target).parameter(weight) == new.parameter(weight)).all()
            print("new", end=" ")
        else:
            print("old", end=" ")
    assert writes.value == 0, "a failed write went unreported"
    writes.value = -1
    assert files() == new_files != old_files
"""


@pytest.mark.parametrize("suffix", [".json", ".pdmodel", ".onnx", ".oar", ".oir", ".pdparams"])
def test_saving_from_python(tmp_path, suffix):
    target = tmp_path / f"model{suffix}"
    saves = python(SAVE_WITH_EACH_FAILURE, FAILING_WRITES, DIGITS_MODEL, target, env=PRELOAD)
    left = saves.stdout.split()
    if suffix in (".json", ".pdmodel"):
        assert left.pop() == "new"
    assert len(left) >= 3 and set(left) == {"old"}


def failures_of(*arguments, **options):
    """Runs the command once for each of its writes, failing that one."""
    for count in itertools.count():
        env = {**PRELOAD, "WRITES_UNTIL_FAILURE": count}
        result = command(*arguments, env=env, status=(0, 1), **options)
        if result.returncode == 0:
            assert count >= 3
            return
        assert "No space left" in result.stderr
        yield


@pytest.mark.parametrize(
    ("verb", "flag", "name"),
    [("run", "--output", "out.npz"), ("run", "--output", "out.npy"), ("bench", "--trace", "trace")],
)
def test_the_commands_files(tmp_path, verb, flag, name):
    (target := tmp_path / name).write_text("old")
    runs = ["--runs", "1"] if verb == "bench" else []
    for _ in failures_of(verb, DIGITS_MODEL, "--input", DIGITS_SAMPLE, flag, target, *runs):
        assert list(tmp_path.iterdir()) == [target] and target.read_text() == "old"
    assert target.stat().st_size > 100


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_picture(tmp_path):
    (target := tmp_path / "model.dot").write_text("old")
    for _ in failures_of("viz", DIGITS_MODEL, "--output", target):
        assert files_in(tmp_path) == {target: b"old"}
    assert "digraph" in target.read_text()


@pytest.mark.parametrize("where", [".", "project"], ids=["from outside", "from inside"])
def test_a_generated_project(tmp_path, where):
    (model := tmp_path / "model.oir").write_text(identity("f32[2]"))
    generate = "codegen", model, "--out", tmp_path / "project", "--name"
    command(*generate, "old")
    old_files = files_in(tmp_path)
    for _ in failures_of(*generate, "fresh", cwd=tmp_path / where):
        assert files_in(tmp_path) == old_files
    names = " ".join(path.name for path in files_in(tmp_path))
    assert "fresh_model" in names and "old_model" not in names and ".oarlock" not in names


def test_a_new_plugins_project(tmp_path):
    for _ in failures_of("new", "dialect", "mine", cwd=tmp_path):
        assert not files_in(tmp_path)
    assert (tmp_path / "mine/CMakeLists.txt").exists()
