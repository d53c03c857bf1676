"""Draws the README's chart: oarlock's speed over the best peer's, on two threads."""

from html import escape

from benchmarks.comparison import Results, lead_of
from benchmarks.process import ENGINES
from benchmarks.workloads import WORKLOADS

WIDTH, LEFT, LONGEST_BAR = 760, 300, 300
TOP, ROW = 62, 24


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {attributes}>{escape(content)}</text>'


def draw(results: Results) -> str:
    leads = {
        entry["workload"]: lead
        for entry in results["latency"]
        if entry["threads"] == 2 and (lead := lead_of(entry["engines"]))
    }
    scale = LONGEST_BAR / max([1.0, *(lead.ratio for lead in leads.values())])
    bottom, machine, grey = TOP + ROW * len(leads), results["machine"], 'fill="#59636e"'
    title = "oarlock's speed over the fastest of Paddle Inference, ONNX Runtime and OpenVINO"
    parts = [
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(16, 26, title, 'font-weight="bold" font-size="15"'),
        text(16, 46, f"Float32, 2 threads, {machine['cpu']}, {machine['vectors']}", grey),
    ]
    for index, (name, lead) in enumerate(leads.items()):
        y, length = TOP + ROW * index, scale * lead.ratio
        end = LEFT + max(length, scale)
        colour = "#1f6feb" if lead.ratio >= 1 else "#cf222e"
        parts += [
            text(16, y + 15, name),
            text(LEFT - 8, y + 15, WORKLOADS[name].input_text, f'text-anchor="end" {grey}'),
            f'<rect x="{LEFT}" y="{y + 2}" width="{length:.1f}" height="17" fill="{colour}"/>',
            text(end + 6, y + 15, f"{lead.ratio:.2f}x", 'font-weight="bold"'),
            text(end + 52, y + 15, ENGINES[lead.peer].title, grey),
        ]
    parts += [
        f'<path d="M{LEFT + scale:.1f} {TOP - 2}V{bottom + 2}" stroke="#1f2328"/>',
        text(LEFT + scale, bottom + 17, "the fastest peer", f'text-anchor="middle" {grey}'),
    ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 30}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
