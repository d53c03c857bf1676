"""What each command prints, writes and exits with."""

import json
import subprocess

import numpy as np
import pytest

import oarlock
from corpus_cases import Case
from project import COMMAND
from running import (
    COUNT_UP,
    DIGITS_MODEL,
    DIGITS_SAMPLE,
    PROBE_PLUGIN,
    command,
    command_json,
    identity,
)

SAMPLE = ("--input", DIGITS_SAMPLE)
WITH_PROBE = {"OARLOCK_PLUGIN_PATH": PROBE_PLUGIN.parent}


@pytest.fixture
def model_of(tmp_path):
    def write(text):
        (tmp_path / "model.oir").write_text(text, errors="surrogateescape")
        return tmp_path / "model.oir"

    return write


def test_run_writes_paddles_results(tmp_path):
    case = Case("bert_encoder_legacy", 1)
    command("run", case.folder, "--inputs", case.input_file, "--output", tmp_path / "out.npz")
    case.assert_matches(dict(np.load(tmp_path / "out.npz")))


def test_run_prints_what_python_gives(tmp_path):
    ((name, want),) = oarlock.Session(DIGITS_MODEL).run([np.load(DIGITS_SAMPLE)]).items()
    (output,) = command_json("run", DIGITS_MODEL, f"--input=image={DIGITS_SAMPLE}")["outputs"]
    assert output == {"name": name, "dtype": "f32", "shape": [1, 32, 11], "values": [*want.flat]}
    assert command("run", *SAMPLE, DIGITS_MODEL).stdout.startswith(f"{name}: f32[1, 32, 11]")


def test_names_from_a_model_stay_text(model_of, tmp_path):
    name = "../a=b\x1b[2J\udcff"
    model = model_of(
        identity("f32[?,?,?,?]").replace('"x"', f'"{name}"').replace('"y"', f'"{name}"')
    )
    arguments = ["run", model, "--input", f"{name}={DIGITS_SAMPLE}"]
    assert "\x1b" not in command(*arguments).stdout
    assert command_json(*arguments)["outputs"][0]["name"] == "../a=b\x1b[2J\ufffd"


def test_inspect_describes_the_model():
    report = command_json("inspect", DIGITS_MODEL, "--placement", "--text")
    program = oarlock.load_program(DIGITS_MODEL)
    assert report["inputs"] == [{"name": "image", "dtype": "f32", "shape": [None, 1, 32, None]}]
    assert report["operators"]["paddle.conv2d"] == 4
    sizes = [program.parameter(info.name).nbytes for info in program.parameters]
    assert (report["parameter_count"], report["parameter_bytes"]) == (len(sizes), sum(sizes))
    assert report["placement"] == [p._asdict() for p in oarlock.Session(program).placement]
    assert report["text"] == str(program)
    assert "image: f32[?, 1, 32, ?]" in command("inspect", DIGITS_MODEL).stdout


def test_inspect_lists_unknown_operators(model_of):
    model = model_of('%x = paddle.novelty : f32[1]\nbuiltin.output(%x) {name = "y"}')
    assert command_json("inspect", model)["unknown_operators"] == ["paddle.novelty"]


def test_opt_shows_each_stage():
    assert "= paddle." not in (lowered := command("opt", "--passes", "lower", DIGITS_MODEL).stdout)
    assert "tensor.conv" in lowered
    assert len(command("opt", DIGITS_MODEL).stdout.splitlines()) < len(lowered.splitlines()) / 2


@pytest.mark.parametrize("verb", [["convert"], ["opt", "--output"]], ids=["convert", "opt"])
def test_a_written_model_gives_the_same_result(tmp_path, verb):
    command(verb[0], DIGITS_MODEL, *verb[1:], tmp_path / "copy.oir")
    got, want = (command_json("run", m, *SAMPLE) for m in (tmp_path / "copy.oir", DIGITS_MODEL))
    assert got == want


@pytest.mark.parametrize(
    "shape", ["image=2,1,32,40", "2x1x32x40", "image=[2, 1, 32, 40]", "(2,1,32,40,)"]
)
def test_bench_takes_a_shape_as_people_write_it(shape):
    report = command_json("bench", DIGITS_MODEL, "--shape", shape, "--runs", 3, "--threads", 1)
    assert (report["inputs"][0]["shape"], report["runs"], report["threads"]) == (
        [2, 1, 32, 40],
        3,
        1,
    )
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p99_ms"]


def test_a_pin_may_leave_sizes_free():
    command("run", DIGITS_MODEL, *SAMPLE, "--pin", "image=-1,1,32,?")
    assert "31" in command("run", DIGITS_MODEL, *SAMPLE, "--pin", "image=?,1,31,?", status=1).stderr


def test_bench_leaves_out_the_memory_of_what_started_it():
    held = np.ones(300 << 20, np.uint8)
    report = command_json("bench", DIGITS_MODEL, *SAMPLE, "--runs", 1)
    assert 1 << 20 < report["peak_resident_bytes"] < held.nbytes


def test_new_expands_the_home_folder(tmp_path):
    command("new", "format", "mine", "--out=~/mine", env={"HOME": tmp_path}, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


def test_bench_profiles_and_traces(model_of, tmp_path):
    model = model_of(
        """
        %a = builtin.input {name = "a"} : f32[?,8]
        %b = builtin.input {name = "b"} : f32[8,4]
        %y = tensor.matmul(%a, %b) @ "the layer"
        builtin.output(%y) {name = "y"}
        """
    )
    arguments = ["bench", model, "--shape", "a=5,8", "--runs", 3, "--profile"]
    report = command_json(*arguments, "--trace", tmp_path / "trace.json")
    (row,) = report["operations"]
    assert (row["location"], row["flops"], row["bytes"]) == ("the layer", 2 * 5 * 8 * 4, 4 * 92)
    assert row["gflop_per_s"] == pytest.approx(row["flops"] / row["ms"] / 1e6)
    (event,) = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert (event["name"], event["ph"], event["ts"]) == (row["op"], "X", 0)
    assert "the layer" in command(*arguments).stdout


def test_a_profile_sums_a_loops_steps(model_of, tmp_path):
    np.save(tmp_path / "limit.npy", np.int64(7))
    arguments = ["--input", tmp_path / "limit.npy", "--runs", 1, "--profile"]
    rows = command_json("bench", model_of(COUNT_UP), *arguments)["kernels"]
    calls = {row["op"]: row["calls"] for row in rows}
    assert (calls["tensor.while"], calls["tensor.add"]) == (1, 7)
    assert all(row["ms"] >= 0 for row in rows)


def test_check_accepts_a_sound_backend():
    report = command_json("check", DIGITS_MODEL, *SAMPLE)
    assert report["first_to_differ"] is None
    assert [output["matches"] for output in report["outputs"]] == [True]


def test_check_names_the_first_operator_that_differs(model_of):
    # The faulty backend's abs copies. That is right for "harmless", and only its shape is used
    # by "size", which comes after the fault and so would mislead a bisection by position.
    model = model_of(
        """
        %x = builtin.input {name = "x"} : f32[?]
        %positive = tensor.exp(%x)
        %harmless = tensor.abs(%positive) @ "harmless"
        %signed = tensor.log(%harmless)
        %wrong = tensor.abs(%signed) @ "first"
        %size = tensor.shape(%wrong) @ "size"
        %filled = tensor.broadcast(%x, %size)
        %bent = tensor.tanh(%filled)
        %sum = tensor.add(%wrong, %bent)
        %again = tensor.abs(%sum) @ "second"
        builtin.output(%again) {name = "y"}
        """
    )
    arguments = ["check", model, "--shape", "x=50", "--device", "faulty"]
    report = command_json(*arguments, env=WITH_PROBE, status=1)["first_to_differ"]
    assert (report["op"], report["location"], report["index"]) == ("tensor.abs", "first", 4)
    assert "tensor.abs #4 (first)" in command(*arguments, env=WITH_PROBE, status=1).stdout
    command(*arguments, "--tolerance", "10", env=WITH_PROBE)


def test_plugins_lists_what_loaded_and_what_did_not(tmp_path):
    (tmp_path / "broken.so").write_text("not a library")
    environment = {"OARLOCK_PLUGIN_PATH": tmp_path}
    plugins = command_json("plugins", env=environment)["plugins"]
    assert [plugin["path"] for plugin in plugins if plugin["error"]] == [
        str(tmp_path / "broken.so")
    ]
    assert {"cpu", "reference"} <= {name for plugin in plugins for name in plugin["backends"]}
    assert "skipped" in command("plugins", env=environment).stdout
    assert "broken" not in command("plugins", cwd=tmp_path).stdout


@pytest.mark.parametrize("size", ["4096", "4K", "4 KiB", "4.096kB"])
def test_a_memory_limit_takes_units(size):
    assert "4096" in command("run", DIGITS_MODEL, *SAMPLE, "--memory-limit", size, status=1).stderr


@pytest.mark.parametrize(
    ("status", "word", "arguments"),
    [
        (2, "Usage", []),
        (2, "fly", ["fly"]),
        (2, "MODEL", ["run"]),
        (2, "--fast", ["run", DIGITS_MODEL, "--fast"]),
        (2, "--threads", ["run", DIGITS_MODEL, "--threads", "0"]),
        (2, "--threads", ["run", DIGITS_MODEL, "--threads", "1.5"]),
        (2, "--memory-limit", ["run", DIGITS_MODEL, "--memory-limit", "1,5GB"]),
        (2, "KEY=VALUE", ["run", DIGITS_MODEL, "--option", "passes"]),
        (2, "twice", ["run", DIGITS_MODEL, *SAMPLE, *SAMPLE]),
        (2, "--shape", ["bench", DIGITS_MODEL]),
        (2, "--shape", ["bench", DIGITS_MODEL, "--shape", "-1,1,32,40"]),
        (2, "input's name", ["run", DIGITS_MODEL, *SAMPLE, "--pin", "1,1,32,128"]),
        (2, "inputs need --profile", ["viz", DIGITS_MODEL, "--shape", "1,1,32,128"]),
        (2, "--pin", ["codegen", DIGITS_MODEL, "--out", "net", "--pin", "image=1,1,32,128"]),
        (2, "--pin", ["exec", "--pin", "image=1,1,32,128", "--", "true"]),
        (1, "no?[31mwhere", ["inspect", "no\x1b[31mwhere"]),
        (2, "--tolerance", ["check", DIGITS_MODEL, "--tolerance", "nan"]),
        (1, "nowhere", ["run", "nowhere", *SAMPLE]),
        (1, "image", ["run", DIGITS_MODEL]),
        (1, "absent.npy", ["run", DIGITS_MODEL, "--input", "image=absent.npy"]),
        (1, "picture", ["run", DIGITS_MODEL, "--input", f"picture={DIGITS_SAMPLE}"]),
        (1, "picture", ["bench", DIGITS_MODEL, "--shape", "picture=1,1,32,40"]),
        (1, "large", ["bench", DIGITS_MODEL, "--shape", "x".join(["4000000000"] * 4)]),
        (1, "abacus", ["run", DIGITS_MODEL, *SAMPLE, "--device", "abacus"]),
        (1, "colour", ["run", DIGITS_MODEL, *SAMPLE, "--option", "colour=red"]),
        (1, "nowhere/out.npz", ["run", DIGITS_MODEL, *SAMPLE, "--output", "nowhere/out.npz"]),
        (1, "no-such-pass", ["opt", DIGITS_MODEL, "--passes", "lower,no-such-pass"]),
        (1, "out.txt", ["convert", DIGITS_MODEL, "out.txt"]),
    ],
)
def test_failure_exits_1_and_wrong_usage_2(tmp_path, status, word, arguments):
    result = command(*arguments, status=status, cwd=tmp_path)
    assert word in result.stderr
    assert result.stdout == ""
    assert list(tmp_path.iterdir()) == []


def test_a_report_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        assert subprocess.run([COMMAND, "plugins"], stdout=full).returncode == 1


def test_the_version_is_the_packages():
    assert command("--version").stdout == f"oarlock {oarlock.__version__}\n"
