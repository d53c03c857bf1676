"""The real cuda and hip plugins, as far as a machine without a GPU can check them."""

import re
import struct
from pathlib import Path

import pytest

from project import BUILD, ROOT, require, unless_sanitized
from running import DIGITS_MODEL, DIGITS_SAMPLE, command, python, run_process

HAS_DRIVER = {"cuda": Path("/dev/nvidiactl").exists(), "hip": Path("/dev/kfd").exists()}
pytestmark = unless_sanitized("that build leaves cuda and hip out")
each_vendor = pytest.mark.parametrize("vendor", HAS_DRIVER)


def library_of(vendor, build=BUILD):
    return require(build / f"lib/oarlock/backends/{vendor}.so", f"the {vendor} backend")


@each_vendor
def test_the_plugin_loads_and_reports_no_device(vendor):
    library_of(vendor)
    if HAS_DRIVER[vendor]:
        pytest.skip("this machine has a driver")
    result = command("run", DIGITS_MODEL, "--input", DIGITS_SAMPLE, "--device", vendor, status=1)
    assert re.search(f"backend {vendor}: no device: .*'s driver", result.stderr), result.stderr


def test_only_a_session_on_a_gpu_loads_its_libraries():
    for vendor in HAS_DRIVER:
        library_of(vendor)
    script = """
        import contextlib, re, sys, numpy, oarlock
        def print_libraries():
            maps = open("/proc/self/maps").read()
            print(*sorted(set(re.findall(r"/(cuda|hip|libcuda|libamdhip64|libhsa)[-.]", maps))))
        oarlock.plugins()
        oarlock.Session(sys.argv[1]).run([numpy.load(sys.argv[2])])
        print_libraries()
        for device in ("cuda", "hip"):
            with contextlib.suppress(oarlock.Error):
                oarlock.Session(sys.argv[1], device)
        print_libraries()
        oarlock.Session(sys.argv[1]).run([numpy.load(sys.argv[2])])
    """
    before, after = python(script, DIGITS_MODEL, DIGITS_SAMPLE).stdout.splitlines()
    assert before == "" and {"cuda", "hip", "libamdhip64"} <= set(after.split())


def test_the_build_says_what_it_leaves_out(tmp_path):
    options = ["-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON", "-DOARLOCK_HIP=OFF"]
    options += ["-DOARLOCK_TESTS=OFF", "-DOARLOCK_PYTHON=OFF"]
    result = run_process("cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", *options)
    assert "Leaving out the cuda backend: it needs nvcc" in result.stderr
    assert "Leaving out the hip backend: OARLOCK_HIP is off" in result.stdout


@pytest.mark.slow
def test_hip_ships_code_for_each_architecture():
    code = library_of("hip", ROOT / "build/every-gpu").read_bytes()
    assert set(re.findall(rb"amdhsa--(gfx\w+)", code)) >= {b"gfx90a", b"gfx1030"}


def fat_binaries(section):
    """The kinds and architectures of the images that each source file gave."""
    for header in re.finditer(rb"\x50\xed\x55\xba\x01\x00\x10\x00", section):
        offset = header.end() + 8
        end = offset + struct.unpack_from("<Q", section, header.end())[0]
        images = set()
        while offset < end:
            kind, head_size, size, architecture = struct.unpack_from("<H2xIQ12xI", section, offset)
            images.add(({1: "ptx", 2: "elf"}[kind], architecture))
            offset += head_size + size
        yield images


@pytest.mark.slow
def test_cuda_ships_code_for_each_architecture_and_ptx(tmp_path):
    library, section = library_of("cuda", ROOT / "build/every-gpu"), tmp_path / "fatbin"
    run_process("objcopy", "--output-target=binary", "--only-section=.nv_fatbin", library, section)
    machine_code = {("elf", number) for number in (75, 80, 86, 89, 90, 100, 120)}
    contents = list(fat_binaries(section.read_bytes()))
    assert contents and all(images == machine_code | {("ptx", 120)} for images in contents)
