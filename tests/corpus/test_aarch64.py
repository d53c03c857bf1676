"""The command that `./dev test --full` builds for AArch64, under qemu.

qemu gives that processor's arithmetic, but the host's stronger order of memory accesses.
"""

import json
import platform
import re

import numpy as np
import pytest

from corpus_cases import Case
from project import ROOT, require
from running import DIGITS_MODEL, DIGITS_SAMPLE, run_process, tool
from support.programs import ProgramText, run_on_reference

TREE = ROOT / "build/aarch64"
LEGACY = ["ppocrv4_det", "ppocrv4_rec", "ppocr_cls"]
PIR = ["ppocrv5_mobile_det", "ppocrv5_mobile_rec", "lcnet_textline_ori"]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host"),
]


def command(*arguments, qemu=()):
    """On ARMv8.0, the oldest."""
    program = require(TREE / "bin/oarlock", "the build for AArch64")
    libraries = ":".join(map(str, TREE.glob("sysroot/**/lib/aarch64-linux-gnu")))
    machine = ["-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu", *qemu]
    machine += ["-E", f"LD_LIBRARY_PATH={libraries}"]
    return run_process("qemu-aarch64", *machine, program, *arguments, timeout=3000).stdout


def outputs(case, folder, *arguments, **options):
    files = ["--inputs", case.input_file, "--output", folder / "output.npz"]
    command("run", case.folder, *files, *arguments, **options)
    return dict(np.load(folder / "output.npz"))


@pytest.mark.parametrize("model", LEGACY + PIR)
def test_a_model_gives_paddles_outputs_and_the_same_bits_on_two_threads(model, tmp_path):
    case = Case(model)
    alone, together = (outputs(case, tmp_path, "--threads", count) for count in (1, 2))
    case.assert_matches(alone)
    np.testing.assert_equal(together, alone)


@pytest.mark.parametrize("model", LEGACY + PIR)
def test_the_layers_are_placed_on_cpu(model):
    report = json.loads(command("inspect", Case(model).folder, "--placement", "--json"))
    layers = [p for p in report["placement"] if re.search("conv|matmul|linear", p["op"])]
    assert {placed["backend"] for placed in layers} == {"cpu"}


@pytest.mark.parametrize(("device", "uses_neon"), [("cpu", True), ("reference", False)])
def test_only_cpu_runs_vectors_of_multiply_adds(device, uses_neon, tmp_path):
    """qemu logs each instruction when it is first reached."""
    arguments = ["run", DIGITS_MODEL, "--input", DIGITS_SAMPLE, "--device", device]
    command(*arguments, qemu=["-d", "in_asm", "-D", tmp_path / "log"])
    found = re.findall(r"fmla +v\d+\.4s", (tmp_path / "log").read_text())
    assert len(found) > 100 if uses_neon else not found


def test_resize_picks_the_same_pixels_as_on_x86(tmp_path):
    """From 3 cells to 19, a source lies on a cell's edge, and a fused multiply-add moves it."""
    program = ProgramText()
    image = program.input(np.arange(3, dtype=np.float32).reshape(1, 3, 1))
    attributes = {"kind": "nearest", "coordinates": "half_pixel", "rounding": "floor"}
    program.output(
        *program.op("tensor.resize", [image, program.constant(np.array([19]))], attributes)
    )
    model, x, y = (tmp_path / name for name in ("model.oir", "x.npy", "y.npy"))
    model.write_text(str(program))
    np.save(x, *program.inputs.values())
    command("run", model, "--input", x, "--output", y)
    np.testing.assert_equal([np.load(y)], run_on_reference(program, program.inputs))


def test_on_pages_of_64_kib(tmp_path):
    case, qemu = Case("ppocr_cls"), ["-p", 65536]
    assert re.search(r"AT_PAGESZ: +65536", command("--help", qemu=[*qemu, "-E", "LD_SHOW_AUXV=1"]))
    case.assert_matches(outputs(case, tmp_path, "--threads", 2, qemu=qemu))


def test_no_kernel_needs_the_cryptographic_extension_that_it_is_compiled_with():
    library = require(TREE / "lib/oarlock/plugins/cpu.so", "the build for AArch64")
    code = tool("aarch64-linux-gnu-objdump", "--disassemble", "--no-show-raw-insn", library).stdout
    names = set(re.findall(r":\t(\w+)", code))
    assert "fmla" in names and not [n for n in names if re.match("aes|sha1|sha256|pmull", n)]


def test_cpu_conforms():
    report = json.loads(command("conform", "cpu", "--json"))
    assert report["passes"] and report["untested_kernels"] == []
