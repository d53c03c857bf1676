"""Turns the results into Markdown."""

import statistics
from collections.abc import Iterable

from benchmarks.comparison import Results, lead_of, median_of
from benchmarks.process import ENGINES
from benchmarks.workloads import WORKLOADS


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def table(header: list[str], rows: Iterable[list[str]], names: int = 1) -> str:
    """The first `names` columns hold names, and the rest figures."""
    rule = ["---"] * names + ["--:"] * (len(header) - names)
    padded = (row + [""] * (len(header) - len(row)) for row in [header, rule, *rows])
    return "".join(f"| {' | '.join(row)} |\n" for row in padded)


def titles(results: Results) -> list[str]:
    return [ENGINES[engine].title for engine in results["machine"]["versions"]]


def compared(engines: Results, key: str = "round_ms") -> list[str]:
    """Each engine's figure, and oarlock's lead."""
    cells = [figure(median_of(result, key)) for result in engines.values()]
    if lead := lead_of(engines, key, more_is_better=key == "pages_per_second"):
        cells.append(f"**{lead.ratio:.2f}x**")
    return cells


def machine_text(results: Results) -> str:
    machine = results["machine"]
    versions = ", ".join(f"{ENGINES[name].title} {v}" for name, v in machine["versions"].items())
    return (
        f"{machine['cores']} cores of {machine['cpu']} with {machine['vectors']}, whose FMA peak "
        f"measures {machine['fma_peak_gflops_per_core']:.0f} GFLOP/s a core.\n{versions}.\n"
    )


def latency_table(results: Results, threads: int) -> str:
    peak = results["machine"]["fma_peak_gflops_per_core"] * threads
    rows = []
    for entry in results["latency"]:
        if entry["threads"] != threads:
            continue
        workload, engines = WORKLOADS[entry["workload"]], entry["engines"]
        row = [f"`{workload.name}`", workload.input_text, *compared(engines)]
        if lead := lead_of(engines):
            ms = median_of(engines["oarlock"])
            share = f"{1e3 * workload.gflop / ms / peak:.0%}" if workload.gflop else ""
            row += [f"{lead.low:.2f} to {lead.high:.2f}", f"{workload.target:g}x", share]
        rows.append(row)
    header = ["Workload", "Input", *titles(results), "Lead", "By round", "Target", "Of FMA peak"]
    return f"Milliseconds a run on {threads} thread{'s' * (threads > 1)}:\n\n" + table(
        header, rows, 2
    )


def threads_text(results: Results) -> str:
    times = {
        (entry["workload"], entry["threads"]): median_of(entry["engines"]["oarlock"])
        for entry in results["latency"]
        if "oarlock" in entry["engines"]
    }
    gains = [
        f"{times[name, 1] / times[name, 2]:.2f}x on `{name}`"
        for name in ("ppocrv4_det", "resnet50_legacy")
        if (name, 1) in times and (name, 2) in times
    ]
    return f"A second thread gives oarlock {' and '.join(gains)}.\n" if gains else ""


def latency_section(results: Results) -> str:
    counts = dict.fromkeys(entry["threads"] for entry in results["latency"])
    parts = [*(latency_table(results, threads) for threads in counts), threads_text(results)]
    return "\n".join(filter(None, parts))


def start_up_section(results: Results) -> str:
    rows = [
        [f"`{entry['workload']}`", *compared(entry["engines"], "first_result_ms")]
        for entry in results["latency"]
        if WORKLOADS[entry["workload"]].is_start_up_case(entry["threads"])
    ]
    header = ["First result, ms", *titles(results), "Lead"]
    return table(header, rows) if rows else ""


def memory_section(results: Results) -> str:
    rows = [
        [f"`{entry['workload']}`", *compared(entry["engines"], "peak_mib")]
        for entry in results["latency"]
        if entry["threads"] == 2
    ]
    return table(["Peak memory, MiB", *titles(results), "Lead"], rows) if rows else ""


def load_section(results: Results) -> str:
    measures = {"pages_per_second": "pages a second", "p99_ms": "p99, ms", "peak_mib": "peak, MiB"}
    rows = [
        [name, title, *compared(engines, key)]
        for name, engines in results["load"].items()
        for key, title in measures.items()
    ]
    return table(["Clients", "Measure", *titles(results), "Lead"], rows, 2) if rows else ""


def sizes_section(results: Results) -> str:
    if not (sizes := results["sizes"]):
        return ""
    small, large, resident = sizes["small_scan"], sizes["a4_scan"], sizes["resident_mib"]
    growth = {key: large[key] / small[key] for key in large}
    rows = [
        [f"A new shape over a repeated one, `{name}`", f"{ratio - 1:+.1%}"]
        for name, ratio in sizes["new_shape"].items()
    ]
    rows += [
        [
            "Resident memory after 200, 1,000 and 2,000 widths, `ppocr_cls`",
            ", ".join(figure(resident[part]) for part in (0, 4, 9)) + " MiB",
        ],
        [
            "Load and first run of `ppocrv5_server_det` on an A4 scan, 1x3x3520x2496",
            f"{figure(large['s'])} s, {figure(large['peak_mib'])} MiB",
        ],
        [
            f"That over the same on 1x3x1120x800, for {growth['pixels']:.1f}x the pixels",
            f"{growth['s']:.1f}x the time, {growth['peak_mib']:.1f}x the memory",
        ],
    ]
    return table(["Measure", "oarlock"], rows)


def programs_section(results: Results) -> str:
    measures = {"page_ms": "a page, ms", "first_page_ms": "import to first page, ms"}
    rows = [
        [name, title, *compared(engines, key)]
        for name, engines in results["programs"].items()
        for key, title in measures.items()
    ]
    return table(["Program", "Measure", "oarlock", "Paddle", "Lead"], rows, 2) if rows else ""


def ir_section(results: Results) -> str:
    if not (seconds := results.get("ir")):
        return ""
    row = [f"{value:.2f}" for value in (*seconds.values(), sum(seconds.values()))]
    return table(["Seconds", "Parse", "Optimise", "Print", "All"], [["100,000 operators", *row]])


def waits_section(results: Results) -> str:
    if not (waits := results.get("waits")):
        return ""
    return table(["", *waits], [["ms", *(f"{ms:.0f}" for ms in waits.values())]])


def loops_section(results: Results) -> str:
    rows = [[f"`{name}`", *compared(engines)] for name, engines in results.get("loops", {}).items()]
    return table(["ms", "oarlock", "Paddle", "Lead"], rows) if rows else ""


def eager_section(results: Results) -> str:
    rows = [
        [title, *compared(engines, "microseconds")]
        for title, engines in results.get("eager", {}).items()
    ]
    return table(["µs", "oarlock", "Paddle", "Lead"], rows) if rows else ""


def onnx_section(results: Results) -> str:
    ocr, minilm = (results.get("onnx", {}).get(part, {}) for part in ("ocr", "minilm"))
    rows = []
    for name, sources in ocr.items():
        paddle, onnx = median_of(sources["paddle"]), median_of(sources["onnx"])
        changes = [ratio - 1 for ratio in sources["ratios"]]
        change = f"{statistics.median(changes):+.1%}"
        spread = f"{min(changes):+.1%} to {max(changes):+.1%}"
        rows.append([f"`{name}`", figure(paddle), figure(onnx), change, spread])
    header = ["oarlock, ms", "From Paddle", "From ONNX", "Change", "By round"]
    parts = [table(header, rows)] if rows else []
    if minilm:
        names = [ENGINES[engine].title for engine in next(iter(minilm.values()))]
        rows = [[shape, *compared(engines)] for shape, engines in minilm.items()]
        parts.append(table(["MiniLM, ms", *names, "Lead"], rows))
    return "\n".join(parts)


def generated_section(results: Results) -> str:
    rows, costs = [], ""
    for name, result in results.get("generated", {}).items():
        own, session = result["generated_ms"], result["session_ms"]
        figures = [f"{own:.3f}", f"{session:.3f}", f"**{session / own:.2f}x**"]
        rows.append(
            [f"`{name}`", *figures, f"{result['code_kib']:.0f}", f"{result['first_result_ms']:.1f}"]
        )
        if "build_s" in result:
            costs += f"\n`{name}` builds from nothing in {result['build_s']:.0f} s. "
            costs += f"Its largest compiler takes {result['build_mib']:.0f} MiB.\n"
    header = [
        "Model",
        "Generated, ms",
        "`Session`, ms",
        "Lead",
        "KiB beyond weights",
        "First result, ms",
    ]
    return table(header, rows) + costs if rows else ""


def sections(results: Results) -> dict[str, str]:
    """By the names of their places in docs/performance.md."""
    failures = "".join(f"\nLeft out: {text.splitlines()[0]}\n" for text in results["failures"])
    if results["avx2"]:
        return {"avx2": machine_text(results) + failures + "\n" + latency_section(results)}
    return {
        "machine": machine_text(results) + failures,
        "latency": latency_section(results),
        "start-up": start_up_section(results),
        "memory": memory_section(results),
        "load": load_section(results),
        "sizes": sizes_section(results),
        "programs": programs_section(results),
        "ir": ir_section(results),
        "waits": waits_section(results),
        "loops": loops_section(results),
        "eager": eager_section(results),
        "onnx": onnx_section(results),
        "generated": generated_section(results),
    }
