"""What the manual names exists, and what a user can set is in the manual."""

import functools
import pkgutil
import re
import sys

import pytest
from doc_pages import PAGES, Page, each_page

from project import ROOT
from running import command, run_process

FLAG = r"(?<![\w-])--[a-z][a-z0-9-]*"
VARIABLE = r"OARLOCK_[A-Z0-9_]+"
PRODUCT = ["backends", "cmake", "dialects", "plugins", "python", "runtime", "sdk"]
# Besides the command and the benchmark, these define flags.
TOOLS = ["dev", "examples", "scripts", "tests/conftest.py", "tests/fuzz"]
OTHER_PROGRAMS = {"c++", "cmake", "ctest", "git", "pip"}
# oarlock sets these for its own child processes.
INTERNAL_VARIABLES = {"OARLOCK_EXEC_SETTINGS"}


def text_of(*names):
    files = [file for name in names for file in [ROOT / name, *(ROOT / name).rglob("*")]]
    endings = {"", ".c", ".cmake", ".cpp", ".h", ".hpp", ".py", ".toml", ".txt"}
    return "".join(f.read_text() for f in files if f.is_file() and f.suffix in endings)


def code_of(*pages):
    """Code spans, and the lines of blocks."""
    blocks = [block.code.replace("\\\n", "") for page in pages for block in page.blocks]
    return [span for page in pages for span in page.spans] + "".join(blocks).splitlines()


def named(pattern, *pages):
    return set(re.findall(pattern, "\n".join(code_of(*pages))))


@pytest.fixture(scope="module")
def flags():
    """Of each subcommand."""
    names = re.findall(r"^  (\w+) ", command("--help").stdout, re.MULTILINE)
    assert "run" in names
    return {name: set(re.findall(FLAG, command(name, "--help").stdout)) for name in names}


def links_of(page):
    prose = re.sub(r"`[^`]*`", "code", page.prose)
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose) if "://" not in link]


@functools.cache
def anchors_of(path):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", Page(path).prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_to_files_and_headings(page):
    for link in links_of(page):
        name, _, anchor = link.partition("#")
        target = page.path.parent / name if name else page.path
        assert target.exists() and (not anchor or anchor in anchors_of(target)), link


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links_of(Page(ROOT / "README.md"))}
    assert {page.path for page in PAGES} - linked == {ROOT / "README.md"}


def exists(path):
    """A model's prefix counts."""
    return (ROOT / path).exists() or (ROOT / f"{path}.pdiparams").exists()


@each_page
def test_paths_exist(page):
    folders = "|".join([*PRODUCT, "benchmarks", "docs", "examples", "scripts", "tests"])
    pattern = rf"(?<![\w/.-])(?:{folders})/[\w/.-]*\w"
    reasons = " ".join(text for block in page.blocks for text in block.marked("not run"))
    paths = named(pattern, page) | set(re.findall(pattern, reasons))
    assert [path for path in paths if not exists(path)] == []


@each_page
def test_python_names_exist(page):
    for name in named(r"(?<![\w/\"-])oarlock(?:\.\w+)+", page):
        # These need optional packages.
        if not name.startswith(("oarlock.ray", "oarlock.onnx_backend")):
            pkgutil.resolve_name(name)


def test_flags_exist(flags):
    benchmark = run_process(sys.executable, "-m", "benchmarks", "--help", cwd=ROOT).stdout
    known = {"--version", *re.findall(FLAG, benchmark + text_of(*TOOLS))}.union(*flags.values())
    for code in code_of(*PAGES):
        own = re.split(" -- | # ", code)[0]
        if call := re.match(r"(?:\w+=\S+ )*(?:oarlock|\./dev run) ([a-z]+)", own):
            assert set(re.findall(FLAG, own)) <= flags[call[1]], code
        elif not OTHER_PROGRAMS.intersection(own.split()):
            assert set(re.findall(FLAG, own)) <= known, code


def test_every_subcommand_and_flag_is_named(flags):
    usage = Page(ROOT / "docs/usage.md")
    assert set(flags) - {span.split()[0] for span in usage.spans} == set()
    assert set().union(*flags.values()) - named(FLAG, *PAGES) == set()


def test_every_command_of_dev_is_named():
    commands = re.findall(r"^  ([a-z-]+) ", (ROOT / "dev").read_text().split("END")[1], re.M)
    assert named(r"\./dev ([a-z-]+)", *PAGES) == set(commands)


def settings_of(*names):
    """The environment variables that these files read, and their CMake options."""
    reads = rf'(?:getenv\("|environ(?:\.get\(|\[)"|option\()({VARIABLE})'
    defaults = rf"set\(({VARIABLE}) [^)]*CACHE|\$\{{({VARIABLE}):?-"
    return {"".join(groups) for groups in re.findall(f"{reads}|{defaults}", text_of(*names))}


def test_variables_and_cmake_options_are_named_and_exist():
    documented, settings = named(VARIABLE, *PAGES), settings_of("dev", "CMakeLists.txt", *PRODUCT)
    assert settings - documented == INTERNAL_VARIABLES
    assert documented - settings - settings_of("scripts", "tests") == set()


def test_every_option_of_a_plugin_is_named():
    listed = re.findall(r"^  options +(.*)", command("plugins").stdout, re.MULTILINE)
    options = set(", ".join(listed).split(", "))
    assert listed and options - named(r"\w+\.\w+", *PAGES) == set()
