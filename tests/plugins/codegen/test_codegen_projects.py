"""Generated projects as their users meet them."""

import re
import shutil

import numpy as np
import pytest
from generated_project import HERE, Project, build_with_cmake

from project import ROOT
from running import tool
from support.compare import assert_close

HOSTILE_NAMES = [
    '"); std::abort(); //',
    "*/ #error",
    "a\n#error injected",
    "ends in a backslash\\",
    "trigraph??/",
    "@name@ ${kernels} $(false) `false`",
    "class",
    "Class",
    "errno",
    "9",
    "_",
    "名前\u202e",
    "x" * 500,
]


def quoted(name):
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def scale_model(factor):
    return f"""
    %x = builtin.input {{name = "x"}} : f32[100000]
    %factor = builtin.constant [{factor}] : f32[]
    %y = tensor.mul(%x, %factor)
    builtin.output(%y) {{name = "y"}}
    """


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    lines = []
    for index, name in enumerate(map(quoted, HOSTILE_NAMES)):
        dtype = "f32" if index % 2 else "i32"
        lines += [
            f"%x{index} = builtin.input {{name = {name}}} : {dtype}[3]",
            f"%y{index} = tensor.neg(%x{index}) @ {name}",
            f"builtin.output(%y{index}) {{name = {name}}}",
        ]
    project = Project(tmp_path_factory.mktemp("hostile"), '1") message(FATAL_ERROR "../x')
    project.generate("\n".join(lines)).name = "net1_message_fatal_error_x"
    return project.build()


def test_names_from_a_model_stay_text(hostile):
    inputs = {
        name: np.full(3, index, "f4" if index % 2 else "i4")
        for index, name in enumerate(HOSTILE_NAMES)
    }
    for name, output in hostile.run(inputs, HOSTILE_NAMES).items():
        assert_close(output, -inputs[name])
    report = hostile.program("self_test").stdout
    assert report == "".join(f"variant 0, {name}: ok\n" for name in HOSTILE_NAMES)


@pytest.fixture(scope="module")
def scale(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("scale")).generate(scale_model(3.0)).build()


def test_the_sample_program_explains_bad_files(scale, tmp_path):
    def error(contents, output="out.npy"):
        (tmp_path / "in.npy").write_bytes(contents)
        return scale.program("main", "in.npy", output, status=1, cwd=tmp_path).stderr

    def saved(array):
        np.save(tmp_path / "saved.npy", array)
        return (tmp_path / "saved.npy").read_bytes()

    good = saved(np.ones(100_000, "f4"))
    assert "usage:" in scale.program("main", status=2).stderr
    assert "the inputs are f8(2, ), but the model takes f4(100000, )" in error(saved(np.ones(2)))
    assert "in.npy: it must hold little-endian" in error(saved(np.ones(100_000, ">f4")))
    assert "in.npy: it is not a .npy file" in error(b"text")
    assert "in.npy: its shape is corrupt" in error(good.replace(b"100000", b"-10000", 1))
    assert all("in.npy: it " in error(good[:length]) for length in [0, 7, 9, 20, 60, 128, 1000])
    assert "missing/out.npy: No such file" in error(good, "missing/out.npy")
    assert not (tmp_path / "out.npy").exists()


def test_a_processor_that_the_build_left_out_is_reported(scale):
    if "avx2" not in (scale.folder / "build/CMakeCache.txt").read_text():
        pytest.skip("this architecture has one instruction set")
    result = scale.program("self_test", env={"OARLOCK_MAX_ISA": "baseline"}, status=1)
    assert "instruction sets that this processor lacks" in result.stderr


def test_the_self_test_notices_changed_weights(tmp_path):
    project = Project(tmp_path).generate(scale_model(3.0))
    (project.source / "data/net_model_weights.bin").write_bytes(np.float32(3.01).tobytes())
    assert "y: DIFFERS" in project.build().program("self_test", status=1).stdout


def test_two_models_link_into_one_program(tmp_path):
    folder = tmp_path / "with space"
    for name, factor in [("double", 3.0), ("time", 7.0)]:
        Project(folder / "project" / name, name).generate(scale_model(factor))
    shutil.copy(HERE / "two_models.cpp", folder / "project")
    (folder / "project/CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.21)
        project(both CXX)
        add_subdirectory(double/project)
        add_subdirectory(time/project)
        add_executable(both two_models.cpp)
        target_compile_features(both PRIVATE cxx_std_20)
        target_link_libraries(both double_model time_model)
    """)
    build_with_cmake(folder)
    lines = tool(folder / "build/both").stdout.splitlines()
    assert lines == ["the model has been given no arena", "100000 are 21, on threads"]
    assert not re.search("oarlock|protobuf", tool("ldd", folder / "build/both").stdout)


def test_a_vendors_dialect_takes_part(installed, tmp_path):
    plugins = installed.build(ROOT / "sdk/examples/emit_cpp", tmp_path / "plugin")
    (tmp_path / "net.oir").write_text("""
        %x = builtin.input {name = "x"} : f32[?]
        %negated = tensor.neg(%x)
        %y = softsign.apply(%negated) {width = 2.0} @ "soft"
        builtin.output(%y) {name = "y"}
    """)
    project = Project(tmp_path)
    arguments = [tmp_path / "net.oir", "--shape", "x=5", "--out", project.source]
    installed.oarlock("codegen", *arguments, env={"OARLOCK_PLUGIN_PATH": plugins})
    x = np.arange(-2, 3, dtype=np.float32)
    assert_close(project.build().run({"x": x}, ["y"])["y"], -x / (2 + abs(x)))
    project.program("self_test")
