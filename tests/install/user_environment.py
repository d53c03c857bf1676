"""A new virtual environment outside the checkout, and what any install in it must do."""

import sys

from project import DIGITS, names_the_checkout
from running import DIGITS_MODEL, DIGITS_SAMPLE, tool


class Environment:
    def __init__(self, folder, interpreter=sys.executable):
        self.folder = folder
        tool(interpreter, "-m", "venv", "--without-pip", folder / "venv")

    def run(self, program, *arguments, env=None, **options):
        program, env = self.folder / "venv/bin" / program, {"PYTHONPATH": "", **(env or {})}
        return tool(program, *arguments, env=env, cwd=self.folder, **options)

    def install(self, *arguments, env=None):
        pip = [sys.executable, "-m", "pip", "--python", self.folder / "venv", "install"]
        env = {"PYTHONPATH": "", **(env or {})}
        tool(*pip, "--no-compile", *arguments, env=env, cwd=self.folder, timeout=3600)

    def check_the_package(self):
        assert "314159" in self.run("python", DIGITS / "read.py").stdout
        other_modules = "import oarlock.ir; print(oarlock.to_tensor([2, 3]).sum().item())"
        assert self.run("python", "-c", other_modules).stdout == "5\n"
        arguments = ["run", DIGITS_MODEL, "--input", DIGITS_SAMPLE]
        assert "f32[1, 32, 11]" in self.run("oarlock", *arguments).stdout
        error = self.run("oarlock", *arguments, "--device", "cuda", status=1).stderr
        assert "needs the package oarlock-cuda" in error
        code = "import paddle.inference; print(paddle.__spec__.origin)"
        program = [self.folder / "venv/bin/python", "-c", code]
        assert "oarlock" in self.run("oarlock", "exec", "--", *program).stdout
        listing = self.run("oarlock", "plugins").stdout
        assert str(self.folder) in listing and not names_the_checkout(listing.encode())

    def check_the_sdk(self):
        """A plugin's build finds it without the environment being active."""
        self.run("oarlock", "new", "backend", "acme")
        self.install(self.folder / "acme")
        self.run("oarlock", "conform", "acme", "--only", "tensor.add")
