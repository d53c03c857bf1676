"""The machine and the engines that the figures belong to."""

import os
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.assets import compiled
from benchmarks.process import ENGINES, environment_of


def fma_peak_per_core(avx2: bool) -> float:
    flags = ["-march=haswell" if avx2 else "-march=native", "-ffp-contract=fast"]
    return float(subprocess.check_output([compiled("fma_peak.c", *flags)]))


def version_of(engine: str) -> str:
    package = ENGINES[engine].package
    code = f"import importlib.metadata as m; print(m.version({package!r}))"
    if package == "oarlock":
        code = "import oarlock; print(oarlock.__version__)"
    command = [str(ENGINES[engine].environment / "bin/python"), "-c", code]
    return subprocess.check_output(command, env=environment_of(engine, False), text=True).strip()


def describe(engines: list[str], avx2: bool) -> dict[str, Any]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    name = cpu.get("model name", os.uname().machine)
    if "cpu family" in cpu:
        name += f" (family {cpu['cpu family']}, model {cpu['model']})"
    widest = [flag for flag in ("avx2", "avx512f") if flag in cpu.get("flags", "").split()]
    return {
        "cpu": name,
        "cores": len(os.sched_getaffinity(0)),
        "vectors": ["128-bit vectors", "AVX2", "AVX-512"][1 if avx2 else len(widest)],
        "fma_peak_gflops_per_core": fma_peak_per_core(avx2),
        "versions": {engine: version_of(engine) for engine in engines},
    }
