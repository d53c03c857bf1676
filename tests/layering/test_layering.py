"""Plugins see only the SDK, and each part of the runtime sees only those before it."""

import shlex

import pytest

from project import BUILD, OTHER_BUILD, PLUGINS, ROOT, require
from running import run_process
from scripts.lint import files_read_by_source

RUNTIME_ORDER = ["ir", "plugin", "exec", "api", "cli"]
PLUGIN_FOLDERS = sorted(
    path.parent
    for kind in ("dialects", "plugins", "backends")
    for path in ROOT.glob(f"{kind}/*/CMakeLists.txt")
)
INSTALLED = [ROOT / ".venv", ROOT / "build/envs"]
OPTIONAL = ("cuda", "hip", "onednn")
# backends/gpu is no plugin: it is compiled into the other two, against a header of each.
GPU_FOLDERS = [ROOT / "backends" / name for name in ("gpu", "cuda", "hip")]
pytestmark = OTHER_BUILD
each_plugin = pytest.mark.parametrize("folder", PLUGIN_FOLDERS, ids=lambda folder: folder.name)


@pytest.fixture(scope="module")
def foreign_includes():
    """Gives the project's files that the compiler read for a folder, outside those allowed."""
    files_read = files_read_by_source(BUILD)

    def find(folder, allowed):
        sources = [s for s in files_read if s.is_relative_to(folder) and s.exists()]
        assert sources, f"nothing in {folder} was compiled"
        permitted = [folder, ROOT / "sdk", BUILD / folder.relative_to(ROOT), *INSTALLED, *allowed]
        return {
            (source.name, str(file.relative_to(ROOT)))
            for source in sources
            for file in files_read[source]
            if file.is_relative_to(ROOT) and not any(map(file.is_relative_to, permitted))
        }

    return find


def library_of(folder):
    on_demand = PLUGINS.with_name("backends") / f"{folder.name}.so"
    if folder.name not in OPTIONAL:
        return PLUGINS / on_demand.name
    return require(on_demand, f"the {folder.name} backend")


@each_plugin
def test_a_plugin_includes_nothing_of_ours_but_the_sdk(foreign_includes, folder):
    library_of(folder)
    assert foreign_includes(folder, GPU_FOLDERS if folder in GPU_FOLDERS else []) == set()


@pytest.mark.parametrize("part", RUNTIME_ORDER)
def test_a_part_of_the_runtime_includes_only_earlier_parts(foreign_includes, part):
    earlier = [ROOT / "runtime" / name for name in RUNTIME_ORDER[: RUNTIME_ORDER.index(part)]]
    assert foreign_includes(ROOT / "runtime" / part, earlier) == set()


@pytest.mark.parametrize("folder", ["runtime/cli", "python"])
def test_front_ends_use_only_the_public_api(foreign_includes, folder):
    assert foreign_includes(ROOT / folder, [ROOT / "runtime/api/include"]) == set()


def test_the_sdk_includes_nothing_else_of_ours():
    headers = sorted((ROOT / "sdk/include").rglob("*.h*"))
    rules = run_process(
        "g++", "-std=c++20", "-x", "c++", "-MM", "-I", ROOT / "sdk/include", *headers
    )
    read = {(ROOT / word).resolve() for word in shlex.split(rules.stdout) if word.startswith("/")}
    assert read == set(headers)


@each_plugin
def test_a_plugin_exports_one_symbol_and_does_not_link_the_core(folder):
    if folder.name == "gpu":
        pytest.skip("it is compiled into cuda and hip")
    library = library_of(folder)
    symbols = ["nm", "--dynamic", "--just-symbols", library]
    assert run_process(*symbols, "--defined-only").stdout.split() == ["oar_plugin_query"]
    imported = run_process(*symbols, "--undefined-only").stdout.split()
    assert [name for name in imported if "oarlock" in name or name.startswith("oar_")] == []
    dynamic = run_process("readelf", "--dynamic", library).stdout.splitlines()
    needed = [line.rpartition("[")[2].rstrip("]") for line in dynamic if "(NEEDED)" in line]
    ours = {path.name for path in (BUILD / "lib").rglob("*.so*")}
    assert "libc.so.6" in needed and not ours.intersection(needed)


def test_the_core_can_be_read_in_a_day():
    files = [f for part in RUNTIME_ORDER[:3] for f in (ROOT / "runtime" / part).rglob("*.[ch]pp")]
    assert 0 < sum(len(file.read_text().splitlines()) for file in files) < 8000
