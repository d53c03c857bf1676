"""Generating a project, building it as a user would, and running what it builds."""

import os
import platform
import shutil
from pathlib import Path

import numpy as np
import pytest

import oarlock
from running import tool
from support.sanitizer import IS_SANITIZED

HERE = Path(__file__).parent
WARNINGS = "-Wall -Wextra -Werror"
SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all"
# One is enough for most tests, and this one compiles the fastest.
ISA = "avx2" if platform.machine() == "x86_64" else "baseline"


def build_with_cmake(folder, *options, isas=ISA, flags=""):
    """Builds folder/project into folder/build. Relative paths let tests share ccache's entries."""
    if IS_SANITIZED:
        pytest.skip("not under ASan: once the project is generated, none of this build runs")
    launcher = ["-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"] if shutil.which("ccache") else []
    chosen = [f"-DOARLOCK_ISAS={isas}"] if isas else []
    settings = [f"-DCMAKE_CXX_FLAGS={WARNINGS} {flags}", *launcher, *chosen, *options]
    tool("cmake", "-S", folder / "project", "-B", folder / "build", "-G", "Ninja", *settings)
    jobs = len(os.sched_getaffinity(0))
    tool(
        "cmake",
        "--build",
        folder / "build",
        "-j",
        jobs,
        env={"CCACHE_BASEDIR": folder},
        timeout=1800,
    )


def files_of(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def shapes_of(*input_sets):
    """One variant for each dict of arrays."""
    return {name: [inputs[name].shape for inputs in input_sets] for name in input_sets[0]}


class Project:
    def __init__(self, folder, name="net"):
        self.folder, self.name = folder, name
        self.source = folder / "project"
        self.emulator = []

    def generate(self, model, **options):
        source = model.encode() if isinstance(model, str) else model
        oarlock.codegen(source, self.source, name=self.name, **options)
        return self

    def build(self, *options, **choices):
        build_with_cmake(self.folder, *options, **choices)
        return self

    @property
    def code(self):
        return (self.source / "src/model.cpp").read_text()

    def program(self, kind, *arguments, **options):
        return tool(
            *self.emulator, self.folder / f"build/{self.name}_{kind}", *arguments, **options
        )

    def run(self, inputs, output_names, **options):
        """Through the sample program and its .npy files."""
        given = [self.folder / f"in{index}.npy" for index in range(len(inputs))]
        taken = [self.folder / f"out{index}.npy" for index in range(len(output_names))]
        for path, array in zip(given, inputs.values()):
            np.save(path, np.array(array, order="C"))
        self.program("main", *given, *taken, **options)
        return {name: np.load(path) for name, path in zip(output_names, taken)}

    def check_contract(self):
        """No allocation in a run, a caller's arena, and the same bits on threads."""
        checker = self.folder / "contract"
        tool(
            "gcc", "-std=c99", *WARNINGS.split(), f"-DMODEL={self.name}_model",
            "-include", self.source / f"include/{self.name}_model.h", HERE / "contract.c",
            self.folder / f"build/lib{self.name}_model.a", "-lstdc++", "-lm", "-o", checker,
        )  # fmt: skip
        tool(checker, self.source / f"data/{self.name}_model_samples.bin")
