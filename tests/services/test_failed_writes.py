"""Fails each write of a save in turn: it reports the cause, and leaves old files and no litter."""

import itertools

import pytest

from project import BUILD
from running import DIGITS_MODEL, DIGITS_SAMPLE, command, python
from support.sanitizer import preloading

LIBRARY = BUILD / "tests/services/failing_writes.so"
PRELOAD = preloading(LIBRARY)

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
    left = python(SAVE_WITH_EACH_FAILURE, LIBRARY, DIGITS_MODEL, target, env=PRELOAD).stdout.split()
    if suffix in (".json", ".pdmodel"):
        assert left.pop() == "new"
    assert len(left) >= 3 and set(left) == {"old"}


def failures_of(*arguments):
    """Runs the command once for each of its writes, failing that one."""
    for count in itertools.count():
        result = command(*arguments, env={**PRELOAD, "WRITES_UNTIL_FAILURE": count}, status=(0, 1))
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
