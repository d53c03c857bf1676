"""What must take little time: the import, and refusing a file that is past a limit."""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.assets import ROOT, Failure

PROCESSES = 5
MEMORY_CAP = 1 << 30
_CHAIN = 1000
_REPEATS = 501  # Passes the limit of 500,000 operators.
_IMPORT = (
    "import numpy, time; start = time.perf_counter(); import oarlock; "
    "print(time.perf_counter() - start)"
)


def _oversized_files(folder: Path) -> Iterator[Path]:
    """Each repeats a chain of additions. Protobuf merges messages that follow one another."""
    import oarlock

    lines = ['%x0 = builtin.input {name = "x"} : !paddle.dense_tensor<f32[8], 0>']
    lines += [f"%x{i + 1} = paddle.add(%x{i}, %x0)" for i in range(_CHAIN)]
    lines += [f'builtin.output(%x{_CHAIN}) {{name = "y"}}\n']
    text = "\n".join(lines).encode()
    for suffix in (".json", ".pdmodel", ".onnx", ".oir"):
        oarlock.load_program(text).save(file := folder / f"model{suffix}")
        if suffix == ".json":
            document = json.loads(file.read_bytes())
            document["program"]["regions"][0]["blocks"][0]["ops"] *= _REPEATS
            file.write_text(json.dumps(document, separators=(",", ":")))
        else:
            file.write_bytes((text if suffix == ".oir" else file.read_bytes()) * _REPEATS)
        yield file


def _refusal_seconds(file: Path) -> float:
    start = time.perf_counter()
    result = subprocess.run(
        [ROOT / "build/dev/bin/oarlock", "inspect", file],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        capture_output=True,
        text=True,
    )
    if "more operators than the limit" not in result.stderr:
        raise Failure(f"{file.name} was not refused for its size: {result.stderr}")
    return time.perf_counter() - start


def measure() -> dict[str, float]:
    """Milliseconds, in the median one of fresh processes."""
    runs = range(PROCESSES)
    imports = [float(subprocess.check_output([sys.executable, "-c", _IMPORT])) for _ in runs]
    seconds = {"`import oarlock`": imports}
    with tempfile.TemporaryDirectory() as folder:
        for file in _oversized_files(Path(folder)):
            seconds[f"Refusing `{file.suffix}`"] = [_refusal_seconds(file) for _ in runs]
    return {title: 1e3 * statistics.median(times) for title, times in seconds.items()}
