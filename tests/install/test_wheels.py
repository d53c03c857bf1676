"""The repaired wheels, each in a new environment."""

import email
import re
import shlex
import shutil
import subprocess
import zipfile

import pytest
from user_environment import Environment

from project import OTHER_BUILD, ROOT, require
from running import DIGITS_MODEL, DIGITS_SAMPLE, tool
from wheels import BACKENDS, PYTHON_VERSIONS, wheel_of

pytestmark = [pytest.mark.slow, OTHER_BUILD]
each_version = pytest.mark.parametrize("version", PYTHON_VERSIONS)


def interpreter_of(version):
    """The one that ./dev chose."""
    on_path = shutil.which(f"python{version}")
    if on_path and subprocess.run([on_path, "-V"], capture_output=True).returncode == 0:
        return on_path
    return require(ROOT / f"build/envs/python{version}/bin/python", f"Python {version}")


@each_version
def test_the_wheel_is_small_and_needs_only_numpy(version):
    path = wheel_of(version)
    assert path.stat().st_size < 15e6 and "manylinux_2_35" in path.name
    with zipfile.ZipFile(path) as wheel:
        (name,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
        needs = email.message_from_bytes(wheel.read(name)).get_all("Requires-Dist")
    assert [need for need in needs if "extra ==" not in need] == ["numpy>=1.23"]


def test_each_bundled_library_has_its_licence():
    with zipfile.ZipFile(wheel_of("3.11")) as wheel:
        names = " ".join(wheel.namelist())
    bundled = set(re.findall(r"\.libs/(lib[a-z]+)", names))
    assert "libtbb" in bundled and bundled <= set(re.findall(r"/licenses/(\w+)", names))


@each_version
def test_the_wheel_works(version, tmp_path):
    wheel = wheel_of(version)
    environment = Environment(tmp_path, interpreter_of(version))
    environment.install(wheel)
    environment.check_the_package()


@pytest.fixture(scope="module")
def with_backends(tmp_path_factory):
    wheels = [wheel_of(name) for name in ["3.11", *BACKENDS]]
    environment = Environment(tmp_path_factory.mktemp("backends"), interpreter_of("3.11"))
    environment.install(f"{wheels[0]}[{','.join(BACKENDS)}]", *wheels[1:])
    return environment


def test_the_backends_load_and_share_one_tbb(with_backends):
    code = """if True:
        import sys, numpy as np, oarlock
        image = np.load(sys.argv[2])
        run = lambda device: oarlock.Session(sys.argv[1], device, 2).run([image]).values()
        assert np.allclose(*run("cpu"), *run("onednn"), atol=1e-5)
        for backend in ("cuda", "hip"):
            oarlock.load_backend(backend)
        print(*{line.split()[-1] for line in open("/proc/self/maps")}, sep="\\n")
    """
    mapped = with_backends.run("python", "-c", code, DIGITS_MODEL, DIGITS_SAMPLE).stdout
    for name in [r"libtbb[-.]", "libdnnl", "libimf", "libprotobuf", r"cuda\.so", r"hip\.so"]:
        (path,) = re.findall(rf"^.*/{name}[^/\n]*$", mapped, re.MULTILINE)
        assert path.startswith(str(with_backends.folder))


def test_another_copy_of_a_bundled_library_gets_none_of_its_calls(with_backends, tmp_path):
    names = []
    for library in ("protobuf-lite", "simdjson", "spdlog", "fmt"):
        path = tool("cc", f"-print-file-name=lib{library}.so").stdout.strip()
        names += re.findall(r" T (\w+)$", tool("nm", "--dynamic", path).stdout, re.MULTILINE)
    assert len(names) > 500
    traps = tmp_path / "traps.c"
    traps.write_text("".join(f"void {name}(void) {{ __builtin_trap(); }}\n" for name in set(names)))
    tool("cc", "-shared", "-fPIC", traps, "-o", tmp_path / "traps.so")
    env = {"LD_PRELOAD": tmp_path / "traps.so", "OARLOCK_LOG": "debug"}
    for suffix in (".pdmodel", ".onnx"):
        model = tmp_path / f"model{suffix}"
        with_backends.run("oarlock", "convert", DIGITS_MODEL, model, env=env)
        with_backends.run("oarlock", "check", model, "--input", DIGITS_SAMPLE, env=env)


def test_a_plugin_builds_against_the_wheel(with_backends):
    with_backends.check_the_sdk()


def test_an_application_builds_against_the_wheel(with_backends, tmp_path):
    (tmp_path / "main.cpp").write_text(
        '#include "oarlock/session.hpp"\n'
        'int main(int, char** argv) { oarlock::Session(argv[1], {.device = "onednn"}); }\n'
    )
    search = {"PKG_CONFIG_PATH": with_backends.run("oarlock", "paths", "pkgconfig").stdout.strip()}
    flags = shlex.split(tool("pkg-config", "--cflags", "--libs", "oarlock", env=search).stdout)
    tool("c++", "-std=c++20", tmp_path / "main.cpp", *flags, "-o", tmp_path / "app")
    tool(tmp_path / "app", DIGITS_MODEL)
