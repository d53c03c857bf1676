"""Compares oarlock with Paddle Inference, ONNX Runtime and OpenVINO.

With no option that narrows it, a run rewrites the figures of the README and docs/performance.md.
"""

import argparse
import itertools
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import (
    assets,
    eager,
    generated,
    large_program,
    latency,
    load,
    loops,
    machine,
    onnx_models,
    short_waits,
    sizes,
    tables,
    turns,
)
from benchmarks.comparison import Results
from benchmarks.ocr import programs
from benchmarks.process import ENGINES
from benchmarks.publish import publish, write_atomically
from benchmarks.workloads import WORKLOADS

SUITES = ["latency", "load", "sizes", "programs", "loops", "onnx", "ir", "generated", "eager"]
SUITES += ["waits"]
SELECTORS = ["suites", "workloads", "engines", "threads", "rounds"]


def names_among(choices: list[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        chosen = [name.strip() for name in text.split(",")]
        if unknown := [name for name in chosen if name not in choices]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not among {', '.join(choices)}")
        return [name for name in choices if name in chosen]

    return names


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def counts(text: str) -> list[int]:
    return [count(part) for part in text.split(",")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev bench", description=__doc__)
    for name, choices in [("suites", SUITES), ("workloads", WORKLOADS), ("engines", ENGINES)]:
        names = names_among(list(choices))
        parser.add_argument(f"--{name}", type=names, metavar="A,B", help=", ".join(choices))
    parser.add_argument("--threads", type=counts, metavar="N,M", help="2,1 by default")
    most = f"of turns, at most; {turns.ROUNDS} by default"
    parser.add_argument("--rounds", type=count, metavar="N", help=most)
    parser.add_argument("--avx2", action="store_true", help="latency without AVX-512")
    default = assets.CACHE / "results.json"
    parser.add_argument("--output", type=Path, default=default, metavar="FILE", help="the JSON")
    arguments = parser.parse_args()
    if arguments.avx2 and arguments.suites not in (None, ["latency"]):
        parser.error("--avx2 measures latency only")
    if not arguments.output.parent.is_dir() and arguments.output != default:
        parser.error(f"{arguments.output.parent} is not a folder")
    return arguments


def measure(arguments: argparse.Namespace) -> Results:
    engines, avx2 = arguments.engines or list(ENGINES), arguments.avx2
    rounds = arguments.rounds or turns.ROUNDS
    only_latency = avx2 or arguments.workloads or arguments.threads
    suites = arguments.suites or (["latency"] if only_latency else SUITES)
    results: Results = {"machine": machine.describe(engines, avx2), "avx2": avx2}
    results |= {"latency": [], "load": {}, "sizes": {}, "programs": {}, "failures": []}
    start = time.monotonic()

    @contextmanager
    def step(title: str) -> Iterator[None]:
        print(f"[{time.monotonic() - start:3.0f} s] {title}", file=sys.stderr)
        try:
            yield
        except assets.Failure as failure:
            print(failure, file=sys.stderr)
            results["failures"].append(str(failure))

    if "latency" in suites:
        thread_counts = arguments.threads or ([2] if avx2 else [2, 1])
        for threads, name in itertools.product(thread_counts, arguments.workloads or WORKLOADS):
            with step(f"{name}, threads: {threads}"):
                times = latency.measure(WORKLOADS[name], engines, threads, rounds, avx2)
                results["latency"].append({"workload": name, "threads": threads, "engines": times})
    if "load" in suites:
        for arrangement in load.ARRANGEMENTS:
            with step(f"load from {arrangement}"):
                results["load"][arrangement] = load.measure(arrangement, engines)
    if "sizes" in suites and "oarlock" in engines:
        with step("new, many and large inputs"):
            results["sizes"] = sizes.measure()
    if "programs" in suites and {"oarlock", "paddle"} <= set(engines):
        for program, title in programs.PROGRAMS.items():
            with step(f"{title} reading a page"):
                results["programs"][title] = programs.measure(program)
    if "ir" in suites and "oarlock" in engines:
        with step("a program of 100,000 operators"):
            results["ir"] = large_program.measure()
    if "loops" in suites and {"oarlock", "paddle"} <= set(engines):
        for name in loops.MODELS:
            with step(name):
                results.setdefault("loops", {})[name] = loops.measure(name, rounds)
    if "onnx" in suites and {"oarlock", "onnxruntime"} <= set(engines):
        results["onnx"] = {"ocr": {}, "minilm": {}}
        readers = [name for name in engines if name != "paddle"]
        for name in onnx_models.OCR_MODELS:
            with step(f"{name} from ONNX"):
                results["onnx"]["ocr"][name] = onnx_models.measure_ocr(name)
        for shape in onnx_models.MINILM_SHAPES:
            with step(f"MiniLM on {shape}"):
                times = onnx_models.measure_minilm(shape, readers, rounds)
                results["onnx"]["minilm"]["x".join(map(str, shape))] = times
    if "generated" in suites and "oarlock" in engines:
        for name in generated.MODELS:
            with step(f"{name} as generated C++"):
                results.setdefault("generated", {})[name] = generated.measure(name)
    if "eager" in suites and {"oarlock", "paddle"} <= set(engines):
        with step("eager calls and training steps"):
            results["eager"] = eager.measure()
    if "waits" in suites and "oarlock" in engines:
        with step("the import and refusals"):
            results["waits"] = short_waits.measure()
    return results


def main() -> int:
    arguments = parse_arguments()
    results = measure(arguments)
    write_atomically(arguments.output, json.dumps(results, indent=1) + "\n")
    print("\n".join(filter(None, tables.sections(results).values())))
    if not any(getattr(arguments, name) for name in SELECTORS):
        publish(results, assets.ROOT)
    return 1 if results["failures"] else 0


if __name__ == "__main__":
    sys.exit(main())
