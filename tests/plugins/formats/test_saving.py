"""A save leaves the old model or the new one, and says what it cannot write."""

import itertools
import resource
import signal
import threading

import numpy as np
import pytest
from loading import load, run
from paddle_files import Legacy, Pir, affine, noise

import oarlock
from project import BUILD
from running import command
from support.sanitizer import preloading

KILLER = BUILD / "tests/plugins/formats/kill_at_rename.so"
both_suffixes = pytest.mark.parametrize("suffix", [".json", ".pdmodel"])


def version(number):
    """Its graph and its weights each give the number, so a mixed model shows."""
    model = Pir()
    model.fetch(
        graph=model.full([1], number), weights=model.weight("w", np.float32([number] * 4096))
    )
    return model


def version_at(path):
    outputs = run(path)
    assert outputs["graph"][0] == outputs["weights"][0]
    return outputs["graph"][0]


@both_suffixes
@pytest.mark.parametrize("earlier_kill", [None, 1, 2, 3])
def test_a_kill_at_any_step(tmp_path, suffix, earlier_kill):
    sources = [version(number).save(tmp_path / str(number)) for number in range(3)]

    def convert(number, target, renames):
        killer = preloading(KILLER) | {"RENAMES": renames}
        return (
            command("convert", sources[number], target, env=killer, status=(0, 9)).returncode == 0
        )

    for renames in itertools.count():
        (folder := tmp_path / f"after {renames}").mkdir()
        assert convert(0, target := folder / f"model{suffix}", -1)
        if earlier_kill:
            assert not convert(1, target, earlier_kill)
        old = version_at(folder)
        if convert(2, target, renames):
            break
        assert version_at(folder) in (old, 2)
    assert renames >= 2 and version_at(folder) == 2
    assert not list(folder.glob(".model*"))


@both_suffixes
def test_a_full_disk(tmp_path, suffix):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    (folder := tmp_path / "target").mkdir()
    load(version(1)).save(target := folder / f"model{suffix}")
    source = version(2).save(tmp_path / "source")
    result = command("convert", source, target, status=1, preexec_fn=limit_file_size)
    assert "model.pdiparams" in result.stderr
    assert version_at(folder) == 1 and len(list(folder.iterdir())) == 2


def test_a_reader_never_sees_a_mixed_model(tmp_path):
    programs, target = [load(version(number)) for number in (1, 2)], tmp_path / "model.json"
    programs[0].save(target)
    saver = threading.Thread(target=lambda: [program.save(target) for program in programs * 40])
    saver.start()
    while saver.is_alive():
        version_at(target)
    assert version_at(target) == 2


@both_suffixes
def test_operators_without_a_counterpart_are_all_named(tmp_path, suffix):
    model = Legacy()
    model.feed("x", [2])
    model.op("first_secret", "x", "a")
    model.op("second_secret", "a", "b")
    with pytest.raises(oarlock.Error, match=r"no counterpart.*first_secret.*second_secret"):
        load(model).save(tmp_path / f"model{suffix}")
    with pytest.raises(oarlock.Error, match=r"no counterpart.*tensor\.matmul"):
        oarlock.optimize(load(affine(Pir)), "reference").save(tmp_path / f"model{suffix}")
    assert not list(tmp_path.iterdir())


def test_an_attribute_without_a_counterpart_is_named(tmp_path):
    model = Pir()
    model.fetch(y=model.op("round", model.data("x", [2]), decimals=2))
    with pytest.raises(oarlock.Error, match=r"paddle\.round.*'decimals'"):
        load(model).save(tmp_path / "model.pdmodel")


def test_names_that_legacy_variables_share_keep_their_values(tmp_path):
    model = Pir()
    a, b = model.data("a", [2]), model.data("value_0.tmp", [2])
    model.fetch(**{"a": b, "value_0.tmp": a, "both": model.op("subtract", a, b)})
    load(model).save(tmp_path / "model.pdmodel")
    inputs = {"a": noise(2), "value_0.tmp": noise(2, seed=1)}
    np.testing.assert_equal(run(tmp_path, **inputs), run(model, **inputs))


def test_the_same_program_gives_the_same_bytes(tmp_path):
    for name in ("a.json", "b.json", "a.pdmodel", "b.pdmodel"):
        load(affine(Legacy)).save(tmp_path / name)
    for suffix in (".json", ".pdmodel"):
        assert (tmp_path / f"a{suffix}").read_bytes() == (tmp_path / f"b{suffix}").read_bytes()


@pytest.mark.parametrize(
    ("lines", "suffix", "message"),
    [
        (
            "%kept, %y = paddle.dropout(%x, none, %x) {is_test = true} : f32[1], u8[1]",
            ".pdmodel",
            "result 1 of paddle.dropout has no legacy counterpart",
        ),
        (
            "%real, %y = paddle.dequantize_linear(%x, %x, %x) {qmin = -128, qmax = 127}",
            ".json",
            "result 1 of paddle.dequantize_linear has no counterpart in PIR",
        ),
        (
            "%list = paddle.combine(%x) %y = paddle.vec_slice(%list) {index = 3} : f32[1]",
            ".pdmodel",
            "has no element 3",
        ),
        (
            'parameter "x" : f32[1] = x"0000803f" %y = paddle.relu(%x)',
            ".pdmodel",
            "an input and a parameter cannot share the name 'x'",
        ),
        ('%y = builtin.input {name = "@EMPTY@"} : f32[1]', ".pdmodel", "reserves the name"),
    ],
    ids=["training state", "quantiser's state", "element", "shared name", "reserved name"],
)
def test_what_would_not_read_back_is_refused(tmp_path, lines, suffix, message):
    text = f'%x = builtin.input {{name = "x"}} : f32[1] {lines} builtin.output(%y) {{name = "y"}}'
    program = load(text.encode())
    with pytest.raises(oarlock.Error, match=message):
        program.save(tmp_path / f"model{suffix}")
    assert not list(tmp_path.iterdir())
