"""Pictures, read back from the SVG that Graphviz makes of them."""

import functools
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import oarlock
from oarlock import viz
from project import corpus_model, require
from running import COUNT_UP, DIGITS_MODEL, DIGITS_SAMPLE, command

SVG = "{http://www.w3.org/2000/svg}"
# Each name, and how it is shown if not as it is.
NAMES = {
    '"];x[label="y': None,
    "</b><img src='/etc/passwd'/>": None,
    "<script>alert(1)</script> ]]> &amp; &": None,
    r"\N \G \l \\ end" + "\\": None,
    "{a|b} %s $(x) 模型": None,
    "two\nlines\0": r"two\x0alines\x00",
    "\udcff\udcc0\udc80\ufffe": r"\xff\xc0\x80\xef\xbf\xbe",
    "é" * 100: "é" * 60 + "…",
}


@pytest.fixture(autouse=True)
def graphviz():
    require(Path(shutil.which("dot") or "dot"), "Graphviz")


def groups(svg, kind):
    """The texts of each node, edge or cluster."""
    found = ElementTree.fromstring(svg).iterfind(f".//{SVG}g[@class='{kind}']")
    return [[text.text.strip() for text in group.iter(f"{SVG}text")] for group in found]


def boxes(picture):
    return groups(picture.svg(), "node")


def leaf(values, name):
    tensor = oarlock.to_tensor(np.array(values, "float32"), stop_gradient=False)
    tensor.name = name
    return tensor


def test_a_backward_graph_gains_norms_and_marks_the_first_nan():
    weight, bias = leaf([0, 4], "weight"), leaf([1, 1], "bias")
    loss = ((weight * weight).sqrt() * 2 + bias).sum()
    picture = viz.draw(loss, expand=True)
    assert ["weight", "f32[2]"] in boxes(picture)
    assert len(groups(picture.svg(), "edge")) == 6
    loss.backward()
    assert sorted(boxes(picture)) == [
        ["AddGradNode", "f32[2]", "|grad| 1.41"],
        ["MultiplyGradNode", "f32[2]", "|grad| inf"],
        ["ScaleGradNode", "f32[2]", "|grad| 1.41"],
        ["SqrtGradNode", "f32[2]", "|grad| 2.83"],
        ["SumGradNode", "f32[]", "|grad| 1"],
        ["bias", "f32[2]", "|grad| 1.41"],
        ["weight", "f32[2]", "first NaN"],
    ]
    assert ["bias", "f32[2]", "|grad| 1.41"] in boxes(viz.draw(loss))


def test_only_the_first_nan_is_marked():
    x = leaf([0], "x")
    loss = ((x * 2).exp() * 0).sqrt().sum()
    picture = viz.draw(loss, expand=True)
    loss.backward()
    marked = {box[0]: box[2] for box in boxes(picture) if "nan" in box[2].lower()}
    assert marked == {"ExpGradNode": "first NaN", "ScaleGradNode": "|grad| nan", "x": "|grad| nan"}


def test_a_long_chain_is_drawn_without_recursion():
    x = leaf([1], "x")
    for _ in range(50_000):
        x = x.abs()
    assert viz.draw(x).dot().count("AbsGradNode") == 50_000


@pytest.mark.parametrize("name, shown", NAMES.items(), ids=range(len(NAMES)))
def test_names_stay_text(name, shown):
    literal = "".join(f"\\x{byte:02x}" for byte in name.encode(errors="surrogateescape"))
    program = f"""%x = builtin.input {{name = "{literal}"}} : f32[]
        %y = tensor.exp(%x) @ "{literal}"
        builtin.output(%y) {{name = " "}}"""
    shown = shown or name
    assert boxes(viz.draw(program.encode())) == [
        [shown, "input", "f32[]"],
        ["tensor.exp", "f32[]", shown],
        ["output", "f32[]"],
    ]
    assert boxes(viz.draw(leaf(1, name))) == [[shown, "f32[]"]]


def test_regions_are_framed():
    svg = viz.draw(COUNT_UP.encode()).svg()
    assert groups(svg, "cluster") == [["tensor.while: body"]]
    assert ["end of tensor.while", "i64[]"] in groups(svg, "node")


def test_expanding_gives_every_operation_a_box():
    program = oarlock.load_program(DIGITS_MODEL)
    assert len(boxes(viz.draw(program, expand=True))) == len(program.operations)
    assert len(boxes(viz.draw(program))) < len(program.operations) / 8


def test_a_session_shows_placement_and_times():
    session = oarlock.Session(DIGITS_MODEL)
    texts = sum(boxes(viz.draw(session, [np.load(DIGITS_SAMPLE)])), [])
    assert texts.count("on cpu") + texts.count("on reference") == len(session.placement)
    shares = [float(text.split()[-1][:-1]) for text in texts if text.endswith("%")]
    assert sum(shares) == pytest.approx(100, abs=1)
    doubles = b"""%x = builtin.input {name = "x"} : f64[2]
        %y = tensor.exp(%x)
        builtin.output(%y) {name = "y"}"""
    assert "falls back to reference" in viz.draw(oarlock.Session(doubles)).dot()


def test_a_large_model_is_a_narrow_column_of_tables():
    program = oarlock.load_program(corpus_model("ppocrv4_rec"))
    assert len(program.operations) > 600
    svg = viz.draw(program)._repr_svg_()
    assert len(groups(svg, "node")) < 80
    assert int(re.search(r'width="(\d+)pt"', svg)[1]) < 2000


def test_the_command(tmp_path):
    assert command("viz", DIGITS_MODEL).stdout == viz.draw(DIGITS_MODEL).dot()
    assert "on cpu" in command("viz", DIGITS_MODEL, "--placement").stdout
    # Graphviz leaks, so it must not inherit a sanitizer.
    draw = functools.partial(command, "viz", DIGITS_MODEL, env={"LD_PRELOAD": ""})
    draw("--profile", "--input", DIGITS_SAMPLE, "-o", tmp_path / "a b;.svg")
    assert " ms " in (tmp_path / "a b;.svg").read_text()
    draw("-o", tmp_path / "model.png")
    assert (tmp_path / "model.png").read_bytes().startswith(b"\x89PNG")


def test_failures_say_why_and_leave_no_file(tmp_path):
    failed = command(
        "viz", DIGITS_MODEL, "-o", tmp_path / "a.svg", env={"PATH": tmp_path}, status=1
    )
    assert "install graphviz" in failed.stderr
    with pytest.raises(oarlock.Error, match=r"ends in \.dot, \.svg"):
        viz.draw(DIGITS_MODEL).save(tmp_path / "a.jpg")
    with pytest.raises(oarlock.Error, match="stops gradients"):
        viz.draw(oarlock.ones([2]))
    with pytest.raises(oarlock.Error, match="no input 'y'"):
        viz.draw(oarlock.Session(DIGITS_MODEL), {"y": np.ones(1)})
    assert not list(tmp_path.iterdir())
