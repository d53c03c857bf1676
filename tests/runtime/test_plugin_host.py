"""Plugins cannot be unloaded, so each check runs in a process of its own."""

import multiprocessing
import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import oarlock
from project import BUILD, DIGITS, PLUGINS
from running import command, command_json, run_process

FOLDER = BUILD / "tests/runtime/plugins"
X = np.float32([1, 2, 3])


@pytest.fixture(scope="module")
def child():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for name in ["mock_device", "research"]:
            pool.submit(oarlock.load_plugins, FOLDER / f"{name}.so").result()
        yield lambda *arguments, **settings: pool.submit(run, *arguments, **settings).result()


def run(body, x=X, **settings):
    text = f'%x = builtin.input {{name = "x"}} : f32[?]\n{body}\nbuiltin.output(%y) {{name = "y"}}'
    session = oarlock.Session(text.encode(), **settings)
    y = session.run([x])["y"].tolist()
    return y, [(event.placement.op, event.placement.backend) for event in session.profile([x])]


SPLIT = """
    %c = builtin.constant [10, 20, 30] : f32[3]
    %a = tensor.add(%x, %c)
    %b = tensor.mul(%a, %x)
    %n = tensor.neg(%b)
    %y = tensor.add(%n, %a)"""


def test_what_a_device_lacks_runs_on_the_host_between_copies(child):
    y, steps = child(SPLIT, device="mock:1", options={"passes": "off"})
    assert y == [0, -22, -66]
    assert (
        " ".join(backend or op for op, backend in steps) == "copy mock mock copy cpu copy mock copy"
    )


def test_a_device_runs_a_loops_body(child):
    loop = """
        %go = builtin.constant [true] : bool[]
        %bound = builtin.constant [50] : f32[]
        %square = tensor.mul(%x, %x)
        %y = tensor.while(%go, %x) region(%v: f32[?]) {
          %next = tensor.add(%v, %square)
          %largest = tensor.reduce(%next) {kind = "max", axes = [0]}
          %more = tensor.less(%largest, %bound)
          builtin.yield(%more, %next)
        }"""
    y, steps = child(loop, device="mock")
    assert y == [7, 26, 57]
    assert steps.count(("tensor.add", "mock")) == 6


def test_a_source_operator_takes_its_types_from_its_lowering(child):
    assert child("%y = research.fourth(%x)")[0] == [1, 16, 81]


def test_a_kernel_sees_only_the_versions_that_it_declares(child):
    old = child("%y = versioned.increase(%x) {by = 1}", device="reference")
    new = child("%y = versioned.increase(%x) {by = 5}", device="reference")
    assert old == ([2, 3, 4], [("versioned.increase", "reference")])
    assert new == ([6, 7, 8], [("tensor.add", "reference")])


def test_a_third_partys_pass_runs_only_when_asked_for(child):
    assert child("%y = tensor.add(%x, %x)")[0] == [2, 4, 6]
    assert child("%y = tensor.add(%x, %x)", options={"passes": "off, +add-to-sub"})[0] == [0, 0, 0]


@pytest.mark.parametrize(
    ("body", "settings", "message"),
    [
        (SPLIT, {"device": "mock", "strict": True}, "mock has no kernel for tensor.neg"),
        (SPLIT, {"device": "mock:2"}, "backend mock: there are two devices"),
        (SPLIT, {"device": "mock", "options": {"mock.broken": True}}, "the device is broken"),
        (SPLIT, {"options": {"mock.broken": "maybe"}}, "'mock.broken' takes true or false"),
        (SPLIT, {"options": {"passes": "+absent"}}, "there is no pass 'absent'"),
        (SPLIT, {"options": {"passes": "off,+endless"}}, "pass endless: its patterns never stop"),
        (SPLIT, {"options": {"passes": "off,+use-before-definition"}}, "not defined before it"),
        ("%y = research.circular(%x)", {}, "never ends"),
        ("%y = research.without_kernel(%x)", {}, "a kernel for research.without_kernel"),
        ("%s, %y = research.square(%x)", {}, "its result spare is used"),
        (
            '%y = versioned.increase(%x) @ "layer 7"',
            {"x": np.float32([1, -1]), "device": "reference", "threads": 2},
            "versioned.increase (layer 7): element 1 is negative",
        ),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_a_fault_is_named(child, body, settings, message):
    with pytest.raises(oarlock.Error) as caught:
        child(body, **settings)
    assert message in str(caught.value)


def listing(*paths, fault=""):
    env = {"OARLOCK_PLUGIN_PATH": ":".join(map(str, paths)), "FAULT": fault}
    return {plugin["path"]: plugin for plugin in command_json("plugins", env=env)["plugins"]}


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("half-way", "no licence"),
        ("requirement", "needs dialect:research"),
        ("repeated operator", "faulty.op is defined twice"),
        ("taken name", "backend:reference already comes from"),
        ("signature", "no attribute kind 'integer'"),
        ("ignored error", "no run function"),
        ("major", "version 2 of the ABI"),
        ("declines", "declined"),
    ],
)
def test_a_faulty_plugin_is_skipped_whole(fault, reason):
    plugins = listing(FOLDER / "faulty.so", fault=fault)
    faulty = plugins.pop(str(FOLDER / "faulty.so"))
    assert reason in faulty["error"]
    assert not faulty["dialects"]
    assert not any(plugin["error"] for plugin in plugins.values())


@pytest.mark.parametrize("fault", ["requirement", "newer minor"])
def test_a_plugin_loads_before_what_it_requires_or_from_a_newer_header(fault):
    plugins = listing(FOLDER / "faulty.so", FOLDER / "research.so", fault=fault)
    assert plugins[str(FOLDER / "faulty.so")]["dialects"] == ["faulty"]


def test_files_that_are_no_plugins_are_skipped(tmp_path):
    (tmp_path / "text.so").write_text("not a library\n" * 10)
    shutil.copy(np.random._common.__file__, tmp_path / "unbound.so")
    shutil.copy(BUILD / "lib/liboarlock.so", tmp_path / "library.so")
    plugins = listing(tmp_path, tmp_path / "absent.so")
    assert "invalid ELF header" in plugins[str(tmp_path / "text.so")]["error"]
    assert "undefined symbol" in plugins[str(tmp_path / "unbound.so")]["error"]
    assert "does not export oar_plugin_query" in plugins[str(tmp_path / "library.so")]["error"]
    assert "No such file" in plugins[str(tmp_path / "absent.so")]["error"]


def test_with_every_kind_of_bad_file_the_package_still_runs_a_model(tmp_path):
    whole = (FOLDER / "mock_device.so").read_bytes()
    (tmp_path / "empty.so").touch()
    (tmp_path / "cut.so").write_bytes(whole[: len(whole) // 3])
    (tmp_path / "lacking.so").write_bytes(whole.replace(b"libc.so.6", b"libQ.so.6"))
    (tmp_path / "folder.so").mkdir()
    (tmp_path / "dangling.so").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.so")
    shutil.copy(PLUGINS / "reference.so", tmp_path / "again.so")
    shutil.copy(FOLDER / "faulty.so", tmp_path)
    reasons = {
        "empty.so": "too short",
        "cut.so": "cut short",
        "lacking.so": "libQ.so.6: cannot open",
        "folder.so": "not a regular file",
        "dangling.so": "No such file",
        "pipe.so": "not a regular file",
        "again.so": "plugin:reference already comes from",
        "faulty.so": "no licence",
    }
    env = {"OARLOCK_PLUGIN_PATH": tmp_path, "FAULT": "half-way"}
    plugins = listing(tmp_path, fault="half-way")
    text = command("plugins", env=env).stdout
    for name, reason in reasons.items():
        assert reason in plugins[str(tmp_path / name)]["error"] and reason in text
    assert "314159" in run_process(sys.executable, DIGITS / "read.py", env=env).stdout
