"""Each way in, inside a Debian tree that has none of the project's dependencies."""

import os
import re
import shutil
import sys

import pytest

from project import DIGITS, OTHER_BUILD, ROOT
from running import tool
from wheels import wheel_of

pytestmark = [
    pytest.mark.slow,
    OTHER_BUILD,
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can enter another tree"),
]
# The mounts belong to a private namespace, and so end with the command.
ENTER = """
mount --rbind /dev "$0/dev"; mount -t proc proc "$0/proc"; mount --bind "$1" "$0/ccache"
exec env -i "${@:2}"
"""
# The way to the package index, and the locale, which is part of ccache's key.
INHERITED = "(?i)_proxy$|_INDEX_URL|^LANG$|^LC_"


class Debian:
    def __init__(self, folder, variant, *packages):
        self.root = folder / "debian"
        include = f"--include={','.join(packages)}"
        tool("mmdebstrap", f"--variant={variant}", include, "bookworm", self.root)
        for name in ("proc", "ccache"):
            (self.root / name).mkdir(exist_ok=True)
        shutil.copy("/etc/ssl/certs/ca-certificates.crt", self.root / "certificates.crt")
        self.env = {k: v for k, v in os.environ.items() if re.search(INHERITED, k)}
        self.env |= {"PATH": "/usr/bin:/usr/sbin", "HOME": "/root", "PIP_CERT": "/certificates.crt"}

    def run(self, *command, env=None, **options):
        """It shares this machine's compiler cache, or a build would take a long time."""
        cache = tool("ccache", "--get-config", "cache_dir").stdout.strip()
        env = self.env | {"CCACHE_DIR": "/ccache"} | (env or {})
        enter = ["unshare", "--mount", "--pid", "--kill-child", "bash", "-euc", ENTER, self.root]
        settings = [f"{name}={value}" for name, value in env.items()]
        return tool(
            *enter, cache, *settings, "chroot", self.root, *command, timeout=7200, **options
        )


def test_the_wheel_needs_only_python_and_numpy(tmp_path):
    wheels = [wheel_of("3.11"), wheel_of("onednn")]
    # NumPy's wheel needs the C++ library too.
    debian = Debian(tmp_path, "extract", "python3", "libstdc++6")
    libraries = " ".join(path.name for path in debian.root.rglob("*.so*"))
    assert "libstdc++" in libraries and not re.search("tbb|protobuf|simdjson|spdlog", libraries)
    folder = debian.root / "wheels"
    tool(sys.executable, "-m", "pip", "download", "--dest", folder, "pip", *wheels)
    shutil.copytree(DIGITS, debian.root / "digits")

    debian.run("python3", "-m", "venv", "--without-pip", "/venv")
    (pip,) = folder.glob("pip-*.whl")
    install = ["/venv/bin/python", f"/wheels/{pip.name}/pip", "install", "--no-compile"]
    install += ["--no-index", "--find-links=/wheels"]
    assert re.search(r"installed numpy-\S+ oarlock-\S+$", debian.run(*install, "oarlock").stdout)
    assert "314159" in debian.run("/venv/bin/python", "/digits/read.py").stdout
    check = ["/venv/bin/oarlock", "check", "/digits/model", "--input", "/digits/sample.npy"]
    debian.run(*check)
    debian.run(*install, "oarlock[onednn]")
    debian.run(*check, "--device", "onednn")


def test_pip_says_what_a_build_from_git_lacks_and_then_builds(tmp_path):
    debian = Debian(tmp_path, "minbase", "git", "python3-venv", "ccache")
    tool("git", "clone", ROOT, debian.root / "oarlock")
    debian.run("python3", "-m", "venv", "/venv")
    install = ["/venv/bin/pip", "install", "--no-compile", "git+file:///oarlock"]
    (packages,) = re.findall("apt install (.*)", debian.run(*install, status=1).stderr)

    debian.run("apt-get", "update")
    debian.run("apt-get", "install", "--yes", "--no-install-recommends", *packages.split())
    # Without pip's random paths, the next run of this test hits the cache.
    debian.run(*install, env={"CCACHE_BASEDIR": "/tmp", "SKBUILD_BUILD_DIR": "build/pip"})
    assert "314159" in debian.run("/venv/bin/python", "/oarlock/examples/digits/read.py").stdout


def test_the_readmes_two_commands_work_from_a_fresh_clone(tmp_path):
    debian = Debian(tmp_path, "minbase", "git")
    tool("git", "clone", ROOT, debian.root / "oarlock")
    result = debian.run("/oarlock/dev", "run")
    assert "314159" in result.stdout and "Leaving out the cuda backend" in result.stderr
    report = debian.run("/oarlock/dev", "test").stdout
    assert "the model corpus, ../shared/models, is missing" in report
