"""A plugin that was built once keeps loading. Nothing in v1/ may ever be edited."""

import json
import shutil

import pytest
from abi_checks import FROZEN, HEADERS, INCLUDES, STRUCTS, layout_changes, type_changes

from project import OTHER_BUILD, ROOT
from running import DIGITS_MODEL, DIGITS_SAMPLE, tool

CURRENT = ROOT / "sdk/include"
GROWTH = [
    ("base.h", "define OAR_ABI_MINOR ", "define OAR_ABI_MINOR 7"),
    ("backend.h", "} oar_kernel_def;", "void (*later)(void);\n} oar_kernel_def;"),
    ("backend.h", "} oar_backend_def;", "int64_t later[3];\n} oar_backend_def;"),
    ("plugin.h", "} oar_plugin;", "const char* later;\n} oar_plugin;"),
    ("plugin.h", "} oar_registry_api;", "void (*later)(void);\n} oar_registry_api;"),
    ("base.h", "OAR_LOG_WARNING = 3", "OAR_LOG_WARNING = 3, OAR_LOG_LATER = 99"),
]


def edited(headers, folder, edits):
    shutil.copytree(headers, folder / "include")
    for name, old, new in edits:
        path = folder / "include/oarlock" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))
    return folder / "include"


@OTHER_BUILD
def test_the_headers_keep_every_offset_and_constant(tmp_path):
    assert STRUCTS["oar_plugin"][:3] == ["struct_size", "abi_major", "abi_minor"]
    assert layout_changes(CURRENT, tmp_path) == []


@OTHER_BUILD
def test_abidiff_finds_nothing_but_growth(tmp_path):
    assert type_changes(CURRENT, tmp_path) == []


@pytest.mark.parametrize(
    ("struct", "field", "offset"),
    [
        ("oar_plugin", "abi_major", 8),
        ("oar_plugin", "register_all", 32),
        ("oar_host", "registry", 32),
        ("oar_tensor", "shape", 24),
        ("oar_tensor", "byte_offset", 40),
        ("oar_kernel_def", "run", 64),
        ("oar_call", "stream", 56),
    ],
)
@OTHER_BUILD
def test_an_offset_is_as_published(struct, field, offset):
    assertion = f'_Static_assert(offsetof({struct}, {field}) == {offset}, "moved");'
    tool("cc", "-xc", "-fsyntax-only", "-I", CURRENT, "-", input=INCLUDES + assertion)


@OTHER_BUILD
def test_each_header_stands_alone_in_strict_c99():
    flags = ["-xc", "-std=c99", "-pedantic-errors", "-Wall", "-Werror", "-fsyntax-only"]
    headers = sorted(CURRENT.rglob("*.h"))
    assert {CURRENT / header for header in HEADERS} <= set(headers)
    tool("cc", *flags, "-I", CURRENT, *headers)


@OTHER_BUILD
def test_growth_passes_both_checks(tmp_path):
    headers = edited(FROZEN, tmp_path, GROWTH)
    assert layout_changes(headers, tmp_path) + type_changes(headers, tmp_path) == []


@pytest.mark.parametrize(
    ("check", "edit", "named"),
    [
        (type_changes, ("backend.h", "state, size_t bytes", "state, int bytes"), "allocate"),
        (type_changes, ("backend.h", "size_t scratch_bytes", "double scratch_bytes"), "scratch"),
        (type_changes, ("backend.h", "void* stream;", "int64_t mid;\nvoid* stream;"), "oar_call"),
        (type_changes, ("ir.h", "} oar_parameter;", "int64_t end;} oar_parameter;"), "parameter"),
        (type_changes, ("base.h", "fn)(void* data)", "fn)(void* data, int more)"), "release_fn"),
        # An old plugin's size covers its padding, so the host would take garbage for the field.
        (type_changes, ("backend.h", "} oar_kernel_setup;", "int pad;} oar_kernel_setup;"), "pad"),
        (layout_changes, ("backend.h", "void* plan;", "char* mid;\nvoid* plan;"), "plan)"),
        (layout_changes, ("backend.h", "double flops;", ""), "flops"),
        # This struct is defined apart from its typedef.
        (layout_changes, ("compile.h", "size_t step_count;", "int step_count;"), "step_count"),
        (layout_changes, ("base.h", "OAR_BOOL = 6", "OAR_BOOL = 7"), "OAR_BOOL"),
        (layout_changes, ("export.h", '"ExportInterface"', '"Export"'), "OAR_EXPORT_INTERFACE"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@OTHER_BUILD
def test_a_planted_break_is_caught_even_beside_growth(check, edit, named, tmp_path):
    assert named in "\n".join(check(edited(FROZEN, tmp_path, [*GROWTH, edit]), tmp_path))


def build_c99(installed, headers, folder, edit=("", "")):
    source = (installed.prefix / "share/oarlock/examples/c99/backend.c").read_text()
    assert edit[0] in source
    flags = ["-xc", "-std=c99", "-shared", "-fPIC", "-I", headers]
    installed.tool("cc", *flags, "-", "-o", folder / "c99.so", input=source.replace(*edit))
    return {"OARLOCK_PLUGIN_PATH": folder / "c99.so"}


def assert_runs_a_model(installed, device, env):
    arguments = [DIGITS_MODEL, "--device", device]
    installed.oarlock("check", *arguments, "--input", DIGITS_SAMPLE, env=env)
    report = installed.oarlock("inspect", *arguments, "--placement", "--json", env=env).stdout
    assert device in {placed["backend"] for placed in json.loads(report)["placement"]}


def test_a_plugin_from_the_frozen_headers_runs(installed, tmp_path):
    assert_runs_a_model(installed, "c99", build_c99(installed, FROZEN, tmp_path))


def test_a_plugin_from_newer_headers_runs_unless_it_needs_them(installed, tmp_path):
    newer = edited(CURRENT, tmp_path, GROWTH)
    assert_runs_a_model(installed, "c99", build_c99(installed, newer, tmp_path))

    needs = ("return error;", 'return host->registry->require(registrar, "abi:1.70");')
    listing = installed.oarlock("plugins", env=build_c99(installed, newer, tmp_path, needs))
    assert "it needs abi:1.70, and this is version 1." in listing.stdout


def test_a_plugin_from_clang_and_libcxx_runs_and_throws(installed, tmp_path):
    installed.oarlock("new", "dialect", "acme", cwd=tmp_path)
    compiler = ["-DCMAKE_CXX_COMPILER=clang++-19", "-DCMAKE_CXX_FLAGS=-stdlib=libc++"]
    plugins = installed.build(tmp_path / "acme", tmp_path / "build", *compiler)
    needed = installed.tool("readelf", "--dynamic", plugins / "acme.so").stdout
    assert "libc++.so" in needed and "libstdc++" not in needed
    installed.oarlock("conform", plugins / "acme.so")

    example = tmp_path / "acme/example.oir"
    example.write_text(example.read_text().replace("f32", "i32"))
    refusal = installed.oarlock("check", example, env={"OARLOCK_PLUGIN_PATH": plugins}, status=1)
    assert "acme.soft_clip: x must hold floats, not i32" in refusal.stderr
