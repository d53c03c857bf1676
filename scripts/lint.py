"""Runs clang-format, clang-tidy, ruff and mypy on the given paths, or on the whole tree."""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/dev"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "oarlock/clang-tidy"
CLANG_TIDY = "clang-tidy-19"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command).returncode == 0


def project_files(paths: list[str]) -> list[Path]:
    listing = output_of("git", "ls-files", "-z", "-co", "--exclude-standard", "--", *paths)
    return [ROOT / name for name in listing.split("\0") if (ROOT / name).is_file()]


def files_read_by_source(build: Path) -> dict[Path, list[Path]]:
    """Maps each compiled source to every file that the compiler read for it."""
    real_path = functools.cache(lambda line: (build / line.strip()).resolve())
    records = output_of("ninja", "-C", build, "-t", "deps").split("\n\n")
    lists = [[real_path(line) for line in record.splitlines()[1:]] for record in records]
    return {files[0]: files for files in lists if files}


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def tidy_is_clean(source: Path, command: str, inputs: list[Path]) -> bool:
    """Runs clang-tidy unless it has passed before on the same command and file contents."""
    key = hashlib.sha256(command.replace(str(ROOT), "").encode())
    for path in [ROOT / ".clang-tidy", *inputs]:
        key.update(digest(path))
    passed_before = CACHE / key.hexdigest()
    if passed_before.exists():
        return True
    # Warnings are the build's job; clang does not know all of g++'s flags.
    result = subprocess.run(
        [CLANG_TIDY, "--quiet", "-p", BUILD, "--extra-arg=-w", source],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if result.returncode != 0:
        print(result.stdout, flush=True)
        return False
    passed_before.touch()
    return True


def clang_tidy(files: list[Path]) -> bool:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    # Without their quoting, the commands of a clone whose path has spaces are the same too.
    commands = {
        Path(entry["file"]).resolve(): " ".join(shlex.split(entry["command"])) for entry in entries
    }
    inputs = files_read_by_source(BUILD)
    version = output_of(CLANG_TIDY, "--version").splitlines()[0]
    sources = [file for file in files if file in commands]
    unbuilt = [source for source in sources if source not in inputs]
    for source in unbuilt:
        print(f"{source}: build it before linting it")
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        checks = [
            pool.submit(tidy_is_clean, source, version + commands[source], inputs[source])
            for source in sources
            if source in inputs
        ]
    return not unbuilt and all(check.result() for check in checks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", metavar="PATH", help="relative to the repository")
    paths = parser.parse_args().paths
    os.chdir(ROOT)
    files = project_files(paths)
    if not files:
        parser.error(f"no file of the project is under {', '.join(paths)}")
    cpp = [file for file in files if file.suffix in (".c", ".cpp", ".cu", ".h", ".hpp")]
    python = [file for file in files if file.suffix in (".py", ".pyi")]
    results = {}
    if python:
        results["ruff format"] = succeeds(sys.executable, "-m", "ruff", "format", "--diff", *python)
        results["ruff check"] = succeeds(sys.executable, "-m", "ruff", "check", *python)
    if any(not file.is_relative_to(ROOT / "tests") for file in python):
        results["mypy"] = succeeds(sys.executable, "-m", "mypy")
    if cpp:
        results["clang-format"] = succeeds("clang-format-19", "--dry-run", "--Werror", *cpp)
        results["clang-tidy"] = clang_tidy(cpp)
    for name, clean in results.items():
        print(f"{name}: {'clean' if clean else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
