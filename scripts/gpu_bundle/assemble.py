"""Copies a build, the corpus and the checks into the bundle. ./dev gpu-bundle calls this."""

import argparse
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MAX_BYTES = 64 << 20  # Together with the repository.

BINARIES = [
    "bin/oarlock",
    "lib/liboarlock.so*",
    "lib/oarlock/plugins/*.so",
    "lib/oarlock/backends/cuda.so",
    "lib/oarlock/testing/libemulated_runtime.so",
    "lib/oarlock/testing/emulated.so",
    "lib/oarlock/testing/planted_cuda.so",
]
SOURCES = [
    "benchmarks/__init__.py",
    "benchmarks/workloads.py",
    "benchmarks/gpu/*.py",
    "scripts/__init__.py",
    "scripts/gpu_bundle/*.py",
    "tests/support/*.py",
    "tests/backends/**/*.py",
]
# The other machine's own copies of these must be used, since Python and PyTorch load them too.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")

LAUNCHER = """\
#!/bin/sh
here=$(dirname "$(readlink -f "$0")")
export PYTHONPATH="$here:$here/python:$here/tests" PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1
python=${PYTHON:-python3}
# A conda environment has a newer C++ library, which its packages need and ours can use.
own=$("$python" -c 'import sys; print(sys.base_prefix)')/lib
ours=$here/lib:$here/lib/oarlock/testing
export LD_LIBRARY_PATH="$ours:${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$own"
exec "$python" -P -m scripts.gpu_bundle "$@"
"""


def copy_matches(source: Path, patterns: list[str], bundle: Path) -> list[Path]:
    copies = []
    for pattern in patterns:
        files = sorted(source.glob(pattern))
        if not files:
            sys.exit(f"gpu-bundle: {source / pattern} is missing; the bundle needs nvcc to build")
        for file in files:
            copy = bundle / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copies.append(Path(shutil.copy(file, copy)))
    return copies


def copy_dependencies(binaries: list[Path], folder: Path) -> None:
    listing = subprocess.check_output(["ldd", *binaries], text=True)
    own = {binary.name for binary in binaries}
    for name, path in dict(re.findall(r"(\S+) => (/.*) \(", listing)).items():
        if name not in own and not SYSTEM_LIBRARY.match(name):
            shutil.copy(path, folder / name)


def copy_corpus(corpus: Path, folder: Path) -> None:
    """As it is stored: most weights are generated when a stage needs them."""
    from_wheels = [
        manifest.parent.name
        for manifest in corpus.glob("*/manifest.json")
        if "pypi" in json.loads(manifest.read_text())["source"]
    ]
    ignored = shutil.ignore_patterns("__pycache__", *from_wheels)
    shutil.copytree(corpus, folder, ignore=ignored, copy_function=shutil.copyfile)
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)  # The corpus may be read-only.


def size_with_repository(bundle: Path) -> int:
    command = ["git", "-C", str(ROOT), "ls-files", "-z", "-co", "--exclude-standard"]
    names = subprocess.check_output(command, text=True).split("\0")
    files = [*bundle.rglob("*"), *(ROOT / name for name in names)]
    return sum(file.lstat().st_size for file in files if file.is_file())


def assemble(build: Path, package: Path, corpus: Path, bundle: Path) -> None:
    shutil.rmtree(bundle, ignore_errors=True)
    binaries = copy_matches(build, BINARIES, bundle)
    ignored = shutil.ignore_patterns("bin", "__pycache__")
    shutil.copytree(
        package, bundle / "python/oarlock", ignore=ignored, ignore_dangling_symlinks=True
    )
    binaries += (bundle / "python").rglob("*.so")
    subprocess.run(["strip", *binaries], check=True)
    copy_dependencies(binaries, bundle / "lib")
    copy_matches(ROOT, SOURCES, bundle)
    copy_corpus(corpus, bundle / "corpus")
    (bundle / "run").write_text(LAUNCHER)
    (bundle / "run").chmod(0o755)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the tree with the libraries")
    parser.add_argument("package", type=Path, help="the Python package, built for Python 3.12")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("bundle", type=Path, help="is replaced")
    arguments = parser.parse_args()
    assemble(**vars(arguments))
    size = size_with_repository(arguments.bundle)
    print(f"{arguments.bundle}: {size / 2**20:.1f} MiB together with the repository")
    if size >= MAX_BYTES:
        sys.exit(f"gpu-bundle: that is not under {MAX_BYTES >> 20} MiB")


if __name__ == "__main__":
    main()
