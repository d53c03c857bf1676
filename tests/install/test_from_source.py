"""pip builds the package from a checkout."""

import re

import pybind11
import tomllib
from user_environment import Environment

from project import OTHER_BUILD, ROOT
from running import command
from wheels import BACKENDS

pytestmark = OTHER_BUILD


def test_pip_installs_the_package_and_the_command(tmp_path):
    environment = Environment(tmp_path)
    # With ./dev's compilers and headers, and in a folder beside its own, it comes from ccache.
    environment.install(
        ROOT,
        f"--config-settings=build-dir={ROOT / 'build/wheel'}",
        f"--config-settings=cmake.define.pybind11_DIR={pybind11.get_cmake_dir()}",
        env={"CC": "cc", "CXX": "c++"},
    )
    environment.check_the_package()
    environment.check_the_sdk()


def test_every_package_has_the_version_of_the_library():
    (version,) = re.findall(r"\d+\.\d+\.\d+", command("--version").stdout)
    project_in = lambda folder: tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    main = project_in(ROOT)
    assert main["version"] == version
    for name in BACKENDS:
        backend = project_in(ROOT / "backends" / name)
        assert (backend["version"], backend["dependencies"]) == (version, [f"oarlock=={version}"])
        assert main["optional-dependencies"][name] == [f"{backend['name']}=={version}"]
