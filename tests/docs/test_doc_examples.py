"""Every fenced block of the manual runs, or says why it cannot. CONTRIBUTING.md has the rules."""

import ast
import re

import pytest
import tomllib
from doc_pages import MARK, PAGES, Page, each_page

from plugins.codegen.generated_project import ISA, WARNINGS
from project import ROOT
from running import DIGITS_MODEL, DIGITS_SAMPLE, run_process

# Stands for a reader's program that was written for Paddle.
MY_OCR = f"""
import numpy
from paddle import inference
predictor = inference.create_predictor(inference.Config({str(DIGITS_MODEL)!r}, "inference"))
predictor.get_input_handle("image").copy_from_cpu(numpy.load({str(DIGITS_SAMPLE)!r}))
predictor.run()
"""


def cached_builds(folder):
    """CMake builds as in the generator's tests, so that their kernels are compiled only once."""
    (settings := folder / "settings.cmake").write_text(f'set(OARLOCK_ISAS {ISA} CACHE STRING "")')
    return {
        "CMAKE_TOOLCHAIN_FILE": settings,
        "CXXFLAGS": WARNINGS,
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CCACHE_BASEDIR": folder,
    }


class Reader:
    """Follows a page from top to bottom, in one folder, with only an installed oarlock."""

    def __init__(self, installed, folder):
        self.installed, self.folder, self.script = installed, folder, ""
        self.env = installed.user_environment(folder / "venv")
        links = {"examples": ROOT / "examples", "sdk": ROOT / "sdk", "model": DIGITS_MODEL}
        for name, target in links.items():
            (folder / name).symlink_to(target)
        (folder / "my_ocr.py").write_text(MY_OCR)

    def follow(self, page):
        for block in filter(is_followed, page.blocks):
            for name in block.marked("file"):
                (self.folder / name).parent.mkdir(exist_ok=True)
                (self.folder / name).write_text(block.code)
            if not block.marked("file"):
                print("Running", block.place)
                output = RUNNERS[block.language](self, block.code)
                for pattern in block.marked("prints"):
                    assert re.search(pattern, output), f"{block.place} printed:\n{output}"

    def run(self, *command, **options):
        return self.installed.run(*command, env=self.env, cwd=self.folder, **options).stdout

    def python(self, code):
        stands_alone = re.search(r"^(import|from) ", code, re.MULTILINE)
        self.script = code if stands_alone else self.script + code
        return self.run("python", "-c", self.script)

    def sh(self, code):
        if "oarlock codegen" in code:
            self.env |= cached_builds(self.folder)
        return self.run("bash", "-euo", "pipefail", "-c", code)

    def cpp(self, code):
        include, lib = self.installed.prefix / "include", self.installed.prefix / "lib"
        (source := self.folder / "example.cpp").write_text(code)
        flags = ["-std=c++20", "-I", include, "-L", lib, f"-Wl,-rpath,{lib}", "-loarlock"]
        self.installed.tool("c++", source, *flags, "-o", self.folder / "example")
        return self.run(self.folder / "example")

    def oir(self, code):
        (self.folder / "example.oir").write_text(code)
        return self.run("oarlock", "inspect", "example.oir", "--placement")

    def toml(self, code):
        return str(tomllib.loads(code))


RUNNERS = {
    run.__name__: run for run in (Reader.python, Reader.sh, Reader.cpp, Reader.oir, Reader.toml)
}


def is_followed(block):
    return not (block.language == "text" or block.marked("not run") or block.marked("from"))


def blocks_marked(kind):
    marked = [(block, text) for p in PAGES for block in p.blocks for text in block.marked(kind)]
    return [pytest.param(block, text, id=f"{block.place}: {text}") for block, text in marked]


@each_page
def test_every_block_has_a_check(page):
    assert not re.search(f"```|~~~|{MARK}", page.prose, re.MULTILINE), "a stray fence or mark"
    blocks = list(filter(is_followed, page.blocks))
    for index, block in enumerate(blocks):
        assert block.language in RUNNERS or block.marked("file"), f"{block.place}: its language?"
        for name in block.marked("file"):
            later = [each.code for each in blocks[index:] if each.language == "sh"]
            assert name.split("/")[0] in "".join(later), f"no command uses {block.place}"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(map(is_followed, p.blocks))], ids=lambda page: page.path.name
)
def test_the_examples_run(page, installed, tmp_path):
    Reader(installed, tmp_path).follow(page)


@pytest.mark.parametrize(("block", "path"), blocks_marked("from"))
def test_an_excerpt_is_in_its_file(block, path):
    assert " ".join(block.code.split()) in " ".join((ROOT / path).read_text().split())


@pytest.mark.parametrize(("block", "reason"), blocks_marked("not run"))
def test_a_block_that_is_not_run_parses(block, reason):
    parsers = {"python": ast.parse, "sh": lambda code: run_process("bash", "-n", input=code)}
    parsers[block.language](block.code)


@pytest.mark.parametrize(
    "text",
    [
        "- In a list:\n  ```sh\n  false | cat\n  true\n  ```",
        "<!-- prints: ^2 -->\n```python\nimport oarlock\nprint(1)\n```",
        "~~~oir\n%y = tensor.neg(%x)\n~~~",
    ],
)
def test_a_broken_example_fails(text, installed, tmp_path):
    (path := tmp_path / "page.md").write_text(text)
    reader, page = Reader(installed, tmp_path), Page(path)
    with pytest.raises(AssertionError):
        reader.follow(page)
