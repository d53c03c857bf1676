"""The README's few figures, in words."""

from benchmarks.comparison import Results, lead_of, median_of
from benchmarks.tables import figure
from benchmarks.workloads import WORKLOADS

THREADS = 2
MEASURES = [
    ("Speed", "round_ms", "as fast", "takes {} ms a run"),
    ("Start-up", "first_result_ms", "as soon", "gives its first result {} ms after the import"),
    ("Memory", "peak_mib", "smaller", "needs {} MiB"),
]
EXAMPLE, EXAMPLE_TITLE = "ppocrv4_det", "PP-OCRv4 detection at 640x640"


def headline(results: Results) -> str:
    machine = results["machine"]
    measured = {
        entry["workload"]: entry["engines"]
        for entry in results["latency"]
        if entry["threads"] == THREADS
    }
    lines = [
        "Beside the best of Paddle Inference, ONNX Runtime and OpenVINO, in float32 on",
        f"{THREADS} threads of {machine['cpu']} with {machine['vectors']}:\n",
    ]
    subject = EXAMPLE_TITLE
    for title, key, comparison, example in MEASURES:
        ratios = [
            lead.ratio
            for name, engines in measured.items()
            if key != "first_result_ms" or WORKLOADS[name].is_start_up_case(THREADS)
            if (lead := lead_of(engines, key))
        ]
        if not ratios:
            continue
        spread = f"{min(ratios):.2f}x to {max(ratios):.2f}x"
        lines.append(f"- **{title}:** {spread} {comparison}, over {len(ratios)} workloads.")
        if EXAMPLE in measured:
            value = figure(median_of(measured[EXAMPLE]["oarlock"], key))
            lines.append(f"  {subject} {example.format(value)}.")
            subject = "That model"
    for program, engines in results["programs"].items():
        ours, theirs = (figure(median_of(engines[e], "page_ms")) for e in ("oarlock", "paddle"))
        lines.append(
            f"- **{program}**, unedited, reads a page in {ours} ms, and on Paddle in {theirs}."
        )
    return "\n".join(lines) + "\n"
