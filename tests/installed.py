"""One install of the build tree, and building other projects against it as a user would."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np

from project import BUILD
from running import run_process
from support.sanitizer import WITHOUT_SANITIZER


class Install:
    """Made by `cmake --install` and then moved, so nothing in it may depend on where it is.

    `prefix/python` holds the package. Tests get it from the `installed` fixture.
    """

    def __init__(self, folder):
        self.prefix = folder / "moved install"
        run_process("cmake", "--install", BUILD, "--prefix", folder / "first")
        (folder / "first").rename(self.prefix)
        package = self.prefix / "python/oarlock"
        shutil.copytree(
            BUILD / "python/oarlock",
            package,
            ignore=shutil.ignore_patterns("bin", "__pycache__"),
            ignore_dangling_symlinks=True,
        )
        (package / "bin").symlink_to("../../bin")
        self.env = {
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(self.prefix / "python"),
            "CMAKE_PREFIX_PATH": str(self.prefix),
            "CMAKE_GENERATOR": "Ninja",
            "PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig"),
            "XDG_CACHE_HOME": str(folder / "cache"),
        }

    def run(self, *command, env=None, **options):
        """Any program, in an environment that sees this install and not the checkout."""
        options.setdefault("cwd", self.prefix.parent)
        return run_process(*command, env={**self.env, **(env or {})}, **options)

    def tool(self, *command, env=None, **options):
        """Like `running.tool`."""
        return self.run(*command, env=WITHOUT_SANITIZER | (env or {}), **options)

    def user_environment(self, venv):
        """Makes a virtual environment that has only oarlock, NumPy and pip. Gives its variables."""
        self.tool(sys.executable, "-m", "venv", "--without-pip", venv)
        (site,) = venv.glob("lib/python*/site-packages")
        (site / "oarlock.pth").write_text(f"{self.prefix / 'python'}\n")
        for package in Path(np.__file__).parents[1].iterdir():
            if package.name.startswith(("numpy", "pip")):
                (site / package.name).symlink_to(package)
        for name in ["oarlock", "pip"]:
            script = venv / "bin" / name
            script.write_text(f'#!/bin/sh\nexec "$(dirname "$0")/python" -m {name} "$@"\n')
            script.chmod(0o755)
        path = self.env["PATH"].replace(str(self.prefix), str(venv), 1)
        return {"PATH": path, "PYTHONPATH": "", "CMAKE_PREFIX_PATH": "", "PKG_CONFIG_PATH": ""}

    def oarlock(self, *arguments, **options):
        return self.run(self.prefix / "bin/oarlock", *arguments, **options)

    def python(self, *arguments, **options):
        return self.run(sys.executable, *arguments, **options)

    def build(self, source, tree, *cmake_options):
        """Configures and builds a CMake project. Gives the folder that its plugins are in."""
        self.tool("cmake", "-S", source, "-B", tree, *cmake_options)
        self.tool("cmake", "--build", tree)
        return Path(tree) / "lib/oarlock/plugins"
