"""Makes a wheel portable, and adds the licences of what it then holds. ./dev wheel calls this."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TBB = "libtbb.so.12"
# Their licence lets them be passed on only unchanged, and auditwheel would rename them.
INTEL_LIBRARIES = ["libimf.so", "libintlc.so.5"]
NOT_FOR_AUDITWHEEL = {
    "oarlock_onednn": [TBB, *INTEL_LIBRARIES],
    # They belong with the machine's driver.
    "oarlock_hip": ["libamdhip64.so.*", "libhsa-runtime64.so.*"],
}
# As mangled. TBB is not among them, since its versions share one ABI.
BUNDLED_NAMESPACES = re.compile("6google8protobuf|8simdjson|6spdlog|3fmt")
# The Debian packages that are bundled or compiled in. Boost asks for no notice in binaries.
DEBIAN_PACKAGES = {
    "oarlock": [
        "libcli11-dev",
        "libfmt-dev",
        "libhwy-dev",
        "libprotobuf-dev",
        "libsimdjson-dev",
        "libspdlog-dev",
        "libtbb-dev",
        "libxxhash-dev",
        "nlohmann-json3-dev",
    ],
    "oarlock_hip": ["libamdhip64-dev", "rocm-device-libs"],
}


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def first_match(folder: Path, *patterns: str) -> Path:
    for pattern in patterns:
        for path in sorted(folder.glob(pattern)):
            return path
    sys.exit(f"repair_wheel: {folder} holds no {' or '.join(patterns)}")


def licences_of(package: str) -> dict[str, Path]:
    files = {"LICENSE": ROOT / "LICENSE"}
    for name in DEBIAN_PACKAGES.get(package, []):
        files[name.removesuffix("-dev")] = Path("/usr/share/doc", name, "copyright")
    if package == "oarlock":
        site = Path(str(metadata.distribution("pybind11").locate_file("")))
        files["pybind11"] = first_match(site, "pybind11-*/licenses/LICENSE")
    if package == "oarlock_onednn":
        prefix = Path(os.environ["dnnl_ROOT"])
        files["onednn"] = prefix / "share/doc/onednn/LICENSE"
        files["onednn-third-party"] = prefix / "share/doc/onednn/THIRD-PARTY-PROGRAMS"
        files["intel-compiler-runtime"] = first_match(prefix, "**/intel_cmplr_lib_rt-*/LICENSE.txt")
    if package == "oarlock_cuda":
        toolkit = Path(shutil.which("nvcc") or "nvcc").resolve().parents[1]
        files["cuda-runtime"] = first_match(
            toolkit, "EULA.txt", "**/nvidia_cuda_runtime-*/licenses/*"
        )
    return files


def rename_bundled_symbols(tree: Path, table: Path) -> None:
    """Otherwise another version of protobuf, loaded with RTLD_GLOBAL, would get calls for ours."""
    for binary in tree.rglob("*.so*"):
        listing = subprocess.check_output(["nm", "--dynamic", "--just-symbols", binary], text=True)
        if names := list(filter(BUNDLED_NAMESPACES.search, listing.split())):
            table.write_text("".join(f"{name} {name}.oarlock\n" for name in names))
            run("patchelf", "--rename-dynamic-symbols", table, binary)


def finish_onednn(tree: Path, dist: Path) -> None:
    """Points it at the TBB in oarlock's own wheel, which is loaded before any backend is."""
    with zipfile.ZipFile(first_match(dist, "oarlock-*.whl")) as wheel:
        (tbb,) = re.findall(r"/(libtbb-\S+)", " ".join(wheel.namelist()))
    libraries = tree / "oarlock_onednn.libs"
    for binary in (first_match(tree, "**/onednn.so"), first_match(libraries, "libdnnl*")):
        run("patchelf", "--replace-needed", TBB, tbb, binary)
    for name in INTEL_LIBRARIES:
        shutil.copy(Path(os.environ["dnnl_ROOT"], "lib", name), libraries)


def repair(wheel: Path, dist: Path) -> None:
    package = wheel.name.partition("-")[0]
    excluded = [f"--exclude={name}" for name in NOT_FOR_AUDITWHEEL.get(package, [])]
    dist.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=dist) as name:
        scratch = Path(name)
        run("auditwheel", "repair", "--zip-compression-level=0", *excluded, "-w", scratch, wheel)
        run("wheel", "unpack", "--dest", scratch / "tree", first_match(scratch, "*.whl"))
        tree = first_match(scratch, "tree/*")
        if package == "oarlock":
            rename_bundled_symbols(tree, scratch / "symbols")
        if package == "oarlock_onednn":
            finish_onednn(tree, dist)
        licences = first_match(tree, "*.dist-info") / "licenses"
        licences.mkdir(exist_ok=True)
        for title, file in licences_of(package).items():
            shutil.copyfile(file, licences / title)
        run("wheel", "pack", "--dest-dir", tree.parent, tree)
        packed = first_match(tree.parent, "*.whl")
        finished = packed.replace(dist / packed.name)
    print(f"{finished}: {finished.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("dist", type=Path, help="the folder for the result")
    repair(**vars(parser.parse_args()))
