"""How long a program of 100,000 operators takes to parse, optimise and print."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.assets import ROOT, Failure

OPERATORS = 100_000
PROCESSES = 5
_LAYER_SIZE = 10


def _layer(i: int) -> Iterator[str]:
    """A residual layer with work for the passes: transposes, a repeat and a spelled-out silu."""
    yield f"%w{i} = builtin.constant [{1 + i % 97 / 100}] : f32[8,8]"
    yield f'%a{i} = tensor.matmul(%x{i}, %w{i}) @ "layer{i}"'
    yield f"%t{i} = tensor.transpose(%a{i}) {{perm = [1, 0]}}"
    yield f"%s{i} = tensor.sigmoid(%t{i})"
    yield f"%m{i} = tensor.mul(%t{i}, %s{i})"
    yield f"%u{i} = tensor.transpose(%m{i}) {{perm = [1, 0]}}"
    yield f"%p{i} = tensor.tanh(%x{i})"
    yield f"%q{i} = tensor.tanh(%x{i})"
    yield f"%r{i} = tensor.mul(%p{i}, %q{i})"
    yield f"%x{i + 1} = tensor.add(%u{i}, %r{i})"


def program_text(operators: int) -> bytes:
    layers = operators // _LAYER_SIZE
    lines = ['%x0 = builtin.input {name = "x"} : f32[?,8]']
    lines += [line for i in range(layers) for line in _layer(i)]
    return "\n".join([*lines, f'builtin.output(%x{layers}) {{name = "y"}}\n']).encode()


def measure() -> dict[str, float]:
    """The seconds of each step, in the median one of fresh processes."""
    command = [sys.executable, "-m", "benchmarks.large_program"]
    runs: list[dict[str, float]] = []
    for _ in range(PROCESSES):
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        if result.returncode != 0:
            raise Failure(f"the large program failed: {result.stderr}")
        runs.append(json.loads(result.stdout))
    return sorted(runs, key=lambda seconds: sum(seconds.values()))[PROCESSES // 2]


def _time_steps() -> dict[str, float]:
    import oarlock

    text = program_text(OPERATORS)
    oarlock.plugins()  # Loading them is no part of a step.
    start = time.perf_counter()
    program = oarlock.load_program(text)
    parsed = time.perf_counter()
    program = oarlock.optimize(program)
    optimised = time.perf_counter()
    printed = str(program)
    end = time.perf_counter()
    if "tensor.transpose" in printed or "tensor.sigmoid" in printed:
        raise Failure("the passes have left their work undone")
    return {"parse": parsed - start, "optimise": optimised - parsed, "print": end - optimised}


if __name__ == "__main__":
    print(json.dumps(_time_steps()))
