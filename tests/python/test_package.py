"""Importing, and plugins that other packages bring."""

import json
import os
import sys

import pytest

from project import BUILD
from running import DIGITS_MODEL, DIGITS_SAMPLE, PROBE_PLUGIN, python, run_process


def test_import_loads_no_plugin_and_starts_no_thread():
    code = """
        import os, sys, oarlock
        has_plugins = lambda: "oarlock/plugins/" in open("/proc/self/maps").read()
        print(len(os.listdir("/proc/self/task")), has_plugins())
        oarlock.plugins()
        print(has_plugins())
        print({"importlib.metadata", "numpy"} & set(sys.modules))
    """
    assert python(code).stdout == "1 False\nTrue\nset()\n"


def test_a_run_is_quiet():
    code = "import sys, numpy, oarlock; oarlock.Session(sys.argv[1]).run([numpy.load(sys.argv[2])])"
    result = python(code, DIGITS_MODEL, DIGITS_SAMPLE)
    assert result.stdout + result.stderr == ""


@pytest.fixture
def vendor_environment(tmp_path):
    """Has a package installed that offers a plugin, and an entry point that is broken."""
    (tmp_path / "vendor.py").write_text(f"def path(): return {str(PROBE_PLUGIN)!r}")
    information = tmp_path / "vendor-1.0.dist-info"
    information.mkdir()
    (information / "METADATA").write_text("Name: vendor\nVersion: 1.0\n")
    (information / "entry_points.txt").write_text(
        "[oarlock.plugins]\nbroken = no_such_module:path\nprobe = vendor:path\n"
    )
    return {"PYTHONPATH": f"{BUILD / 'python'}{os.pathsep}{tmp_path}"}


def test_a_session_finds_an_entry_points_plugin(vendor_environment):
    code = "import sys, oarlock; oarlock.Session(sys.argv[1], device='faulty')"
    assert "no_such_module" in python(code, DIGITS_MODEL, env=vendor_environment).stderr
    assert "faulty" in python(code, DIGITS_MODEL, status=1).stderr


def test_the_command_finds_an_entry_points_plugin(vendor_environment):
    result = run_process(
        sys.executable, "-m", "oarlock", "plugins", "--json", env=vendor_environment
    )
    assert ["faulty"] in [plugin["backends"] for plugin in json.loads(result.stdout)["plugins"]]
