"""Dialects, kernels and passes that are written in Python."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from research_support import VECTOR, X, names, only, program, run, text

import oarlock
from oarlock import ir
from project import BUILD, ROOT, corpus_model
from running import DIGITS_MODEL, DIGITS_SAMPLE, python, run_process

SCALE = '%y = lab.scale(%x) {by = 3} @ "layer"'
EXAMPLE = ROOT / "examples/fused_operator.py"


class Mine(Exception):
    pass


@pytest.fixture
def lab():
    return ir.Dialect("lab")


@pytest.fixture
def scale(lab):
    @lab.operator("x; by: float = 2")
    def scale(x, *, by):
        """x times a number."""
        return x

    return scale


def lower_scale(b, op):
    return b("tensor.mul", op.operand(0), b.constant(op.attrs["by"], op.operand(0).dtype))


def test_the_worked_example_is_short_and_rewrites_real_models(tmp_path):
    assert len(EXAMPLE.read_text().splitlines()) < 60
    np.save(tmp_path / "line.npy", np.random.default_rng(0).random((1, 3, 48, 96), np.float32))
    for model, image, layer in [
        (DIGITS_MODEL, DIGITS_SAMPLE, "/Linear/"),
        (corpus_model("ppocrv4_rec"), tmp_path / "line.npy", "linear_"),
    ]:
        fused, difference = run_process(sys.executable, EXAMPLE, model, image).stdout.splitlines()
        assert layer in fused and float(difference.split()[-1]) < 1e-5


def test_a_kernel_is_preferred_to_the_lowering_and_runs_any_shape(scale):
    scale.lowering(lower_scale)
    assert "lab.scale" not in [step.op for step in oarlock.Session(text(SCALE)).placement]
    assert np.array_equal(run(text(SCALE)), X * 3)
    scale.kernel(lambda x, *, by: x * np.float32(by))
    session = oarlock.Session(text(SCALE), strict=True)
    assert [step[:4] for step in session.placement] == [("lab.scale", "layer", "cpu", "numpy")]
    for x in X, X[:0], X[::2]:
        assert np.array_equal(session.run([x])["y"], x * 3)
    (record,) = [op for op in oarlock.operators() if op.name == "lab.scale"]
    assert record.doc == "x times a number."


def test_a_kernel_folds_constants_and_may_keep_its_operands(scale):
    seen = []
    scale.kernel(lambda x, *, by: seen.append(x) or x * np.float32(by))
    folded = oarlock.optimize(text("%c = builtin.constant [4] : f32[1]\n%y = lab.scale(%c)"))
    assert names(folded) == [] and only(folded.body, "builtin.constant").result.constant == 8
    session = oarlock.Session(text("%n = tensor.neg(%x)\n%y = lab.scale(%n)"))
    session.run([X]), session.run([X * 5]), session.release_memory()
    assert np.array_equal(seen[1], -X) and not seen[1].flags.writeable


def test_results_may_be_several_and_depend_on_contents(lab):
    @lab.operator("x, $count, fill? -> head, rest")
    def cut(x, count, fill):
        size = None if count.contents is None else int(count.contents)
        rest = None if size is None or x.shape[0] is None else x.shape[0] - size
        return ir.TensorType(x.dtype, [size]), ir.TensorType(x.dtype, [rest])

    @lab.operator("x -> ~y")
    def positives(x):
        return ir.TensorType(x.dtype, [None])

    cut.kernel(lambda x, count, fill: (x[:count], x[count:]))
    positives.kernel(lambda x: x[x > 0])
    model = program(
        "%n = builtin.constant [2] : i64[]\n%h, %r = lab.cut(%x, %n)\n%y = lab.positives(%h)"
    )
    assert [result.shape for result in only(model.body, "lab.cut").results] == [(2,), (None,)]
    assert run(model).tolist() == [1]


TWICE = """%y = lab.repeat(%x) {times = 2} region(%v: f32[?]) {
  %sum = tensor.add(%v, %x)
  builtin.yield(%sum)
}"""


@pytest.fixture
def repeat(lab):
    @lab.operator("x; times: int -> y {body}")
    def repeat(x, *, times, body):
        if len(body.arguments) != 1:
            raise Mine
        return x

    return repeat


def test_a_kernel_runs_its_region(repeat):
    kept = []

    @repeat.kernel
    def _(x, *, times, body):
        kept.append(body)
        for _ in range(times):
            (x,) = body(x)
        return x

    assert np.array_equal(run(text(TWICE)), X * 3)
    with pytest.raises(oarlock.Error, match="region is stale"):
        kept[0](X)
    with pytest.raises(Mine):
        program("%y = lab.repeat(%x) {times = 1} region { builtin.yield(%x) }")


def test_a_lowering_dissolves_its_region(repeat):
    @repeat.lowering
    def _(b, op):
        (body,) = op.regions
        b.replace_uses(body.arguments[0], op.operand(0))
        *inner, end = body.operations
        for moved in inner:
            b.move_here(moved)
        return end.operands

    assert np.array_equal(run(text(TWICE.replace("times = 2", "times = 1"))), X * 2)


def test_a_source_operator_takes_its_types_from_its_lowering():
    pair = ir.Dialect("lab_source", source=True).declare("pair", "x")
    pair.lowering(lambda b, op: b("tensor.concat", op.operand(0), op.operand(0), axis=0))
    model = program("%c = builtin.constant [1] : f32[2]\n%y = lab_source.pair(%c)")
    assert only(model.body, pair).result.shape == (4,) and run(model).tolist() == [1] * 4

    pair.lowering(lambda b, op: b.erase(op.operand(0).producer))
    with pytest.raises(oarlock.Error, match="only around its own operation"):
        program("%y = lab_source.pair(%x)")


def test_a_folder_is_part_of_simplify(scale):
    scale.folder(lambda b, op: op.operand(0) if op.attrs["by"] == 1 else None)
    model = text("%a = lab.scale(%x) {by = 1}\n%y = lab.scale(%a)")
    assert names(oarlock.run_passes(model, ["simplify"])) == ["lab.scale"]


def test_a_gradient_rule_is_used_and_else_the_lowering(scale):
    def slope():
        backward = oarlock.Session(oarlock.differentiate(program(SCALE)))
        return list(backward.run([X, np.ones_like(X)]).values())[-1].tolist()

    scale.lowering(lower_scale)
    assert slope() == [3, 3, 3]
    scale.gradient(lambda b, op, gradient: b(scale, gradient, by=-op.attrs["by"]))
    assert slope() == [-3, -3, -3]
    scale.gradient(lambda b, op, gradient: (gradient, gradient))
    with pytest.raises(oarlock.Error, match="2 values for 1 operands"):
        slope()


def test_types_and_attributes_are_verified_wherever_they_are_made(lab):
    @lab.type
    def sparse(dense, density):
        if not 0 < density <= 1:
            raise Mine(density)

    @lab.attribute
    def mode(name):
        if name != "fast":
            raise Mine(name)

    assert (str(sparse(VECTOR, 0.5)), sparse(VECTOR, 0.5).dtype) == (
        "!lab.sparse<f32[?], 0.5>",
        "f32",
    )
    model = program('%y = other.op(%x) {m = #lab.mode<"fast">} : !lab.sparse<f32[?], 0.5>')
    op = only(model.body, "other.op")
    assert (op.attrs["m"], op.result.type) == (mode("fast"), sparse(VECTOR, 0.5))
    with pytest.raises(Mine):
        sparse(VECTOR, 2)
    with pytest.raises(Mine) as caught:
        program('%y = other.op(%x) {m = #lab.mode<"slow">} : f32[?]')
    assert sys.version_info < (3, 11) or "line 2, column" in caught.value.__notes__[0]


def test_one_dialect_calls_the_interface_of_another(lab, scale):
    @lab.interface("CountInterface")
    class Count:
        def count(self, op):
            return op.attrs["by"]

    counts = []

    @ir.program_pass()
    def count_all(b):
        for op in b.body.walk():
            if found := ir.find_interface(op.name.partition(".")[0], "CountInterface"):
                counts.append(found.count(op))

    oarlock.run_passes(text(SCALE), [count_all])
    assert counts == [3] and ir.find_interface("lab", "CountInterface", major=2) is None


@pytest.mark.parametrize(
    "role", ["shape_rule", "lowering", "folder", "kernel", "gradient", "pattern"]
)
@pytest.mark.parametrize("kind", [Mine, KeyboardInterrupt])
def test_an_exception_comes_back_as_itself(lab, role, kind):
    error = kind("mine")

    def fail(*arguments, **keywords):
        raise error

    scale = lab.operator("x; by: float", name="scale")(
        fail if role == "shape_rule" else lambda x, by: x
    )
    passes = [ir.pattern(scale, name="failing")(fail)] if role == "pattern" else []
    if role not in ("shape_rule", "pattern"):
        getattr(scale, role)(fail)
    with pytest.raises(kind) as caught:
        run(
            oarlock.differentiate(program(SCALE)) if role == "gradient" else text(SCALE),
            passes=passes,
        )
    assert caught.value is error and caught.traceback[-1].name == "fail"
    assert sys.version_info < (3, 11) or "lab.scale (layer)" in "".join(error.__notes__)


def test_an_interrupt_is_not_lost_in_constant_folding(scale):
    @scale.kernel
    def _(x, *, by):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        oarlock.optimize(text("%c = builtin.constant [4] : f32[1]\n%y = lab.scale(%c)"))


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (lambda x, by: x[:1], r"gave f32\[1\] for result 0, but its shape rule says f32\[3\]"),
        (lambda x, by: x.astype(float), r"gave f64\[3\]"),
        (lambda x, by: None, "gave 0 results, not 1"),
        (lambda x, by: object(), "no tensor has the dtype"),
    ],
)
def test_a_wrong_result_is_refused(scale, kernel, message):
    scale.kernel(kernel)
    with pytest.raises(oarlock.Error, match=message):
        run(text(SCALE))


def test_a_callbacks_handles_end_with_it(scale):
    kept = []
    scale.lowering(lambda b, op: kept.extend([b, op]) or lower_scale(b, op))
    run(text(SCALE))
    for use in (lambda: kept[0].constant(1), lambda: kept[1].operands):
        with pytest.raises(oarlock.Error, match="callback that was given it has returned"):
            use()


def test_a_rule_cannot_use_the_builder_that_called_it(lab):
    with (
        pytest.raises(oarlock.Error, match="its own edit has caused"),
        oarlock.Program().edit() as b,
    ):
        b(lab.operator("", name="meddle")(lambda: b.constant(1)))


def test_a_pattern_that_never_settles_is_stopped():
    endless = ir.pattern("tensor.neg", name="endless-neg")(lambda b, op: b(op.name, *op.operands))
    with pytest.raises(oarlock.Error, match="never stop rewriting tensor.neg"):
        run(text("%y = tensor.neg(%x)"), passes=endless)


def cell(factor, signature="x; by: float = 2"):
    lab = ir.Dialect("lab")
    scale = lab.operator(signature, name="scale")(lambda x, **attrs: x)
    scale.lowering(lambda b, op: b("tensor.mul", op.operand(0), b.constant(factor, "f32")))
    ir.pattern("tensor.neg", name="neg-to-scale")(lambda b, op: b(scale, op.operand(0)))
    return scale


def test_running_a_cell_again_replaces_its_definitions():
    cell(2).kernel(lambda x, by: x * 2)
    old_program, old_session = program(SCALE), oarlock.Session(text(SCALE))
    count = len(oarlock.plugins())
    cell(5)
    assert np.array_equal(old_session.run([X[:2]])["y"], X[:2] * 2)
    assert np.array_equal(run(old_program), X * 5)
    cell(7, "x; mode: fast|slow = fast")
    assert np.array_equal(run(text("%y = tensor.neg(%x)"), passes="neg-to-scale"), X * 7)
    assert len(oarlock.plugins()) == count
    with pytest.raises(oarlock.Error, match="no attribute 'by'"):
        program(SCALE)


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda lab: lab.declare("scale", "x; by"), "the signature of lab.scale"),
        (lambda lab: lab.declare("scale", "x", traits=["quick"]), "no trait 'quick'"),
        (lambda lab: ir.Dialect("tensor"), "dialect:tensor already comes from"),
        (lambda lab: ir.Dialect("a.b"), "cannot name a dialect"),
        (lambda lab: ir.Dialect("lab", version=0), "version is an integer"),
        (lambda lab: ir.program_pass(name="simplify")(print), "pass:simplify already"),
        (lambda lab: ir.program_pass(name="off")(print), "cannot name a pass"),
        (lambda lab: ir.program_pass(stage="late")(print), "the stages are source"),
        (lambda lab: ir.pattern(print), "pattern takes operators"),
    ],
)
def test_a_refused_definition_leaves_the_earlier_one(lab, scale, define, message):
    scale.lowering(lower_scale)
    with pytest.raises(oarlock.Error, match=message):
        define(lab)
    assert np.array_equal(run(text(SCALE)), X * 3)
    assert not any(plugin.error for plugin in oarlock.plugins() if "python" in plugin.name)


def test_threads_compile_run_and_redefine_at_once(scale):
    both_inside = threading.Barrier(2, timeout=60)
    scale.kernel(lambda x, by: (both_inside.wait(), x * np.float32(by))[1])
    session, model = oarlock.Session(text(SCALE), threads=1), program(SCALE)

    def work(index):
        # A whole cell would leave the operator without a kernel between two of its lines.
        scale.kernel(lambda x, by: x * np.float32(by))
        return run(model, X + index, threads=1), model.inputs

    with ThreadPoolExecutor(4) as pool:
        for outputs in pool.map(session.run, [[X], [X]]):
            assert np.array_equal(outputs["y"], X * 3)
        scale.kernel(lambda x, by: x * np.float32(by))
        for index, (y, _) in enumerate(pool.map(work, range(40))):
            assert np.array_equal(y, (X + index) * 3)


def test_the_interpreter_can_exit_while_a_daemon_thread_is_in_a_kernel():
    code = """
        import sys, threading, time, numpy, oarlock
        inside = threading.Event()
        op = oarlock.ir.Dialect("lab").operator("x; by: float", name="scale")(lambda x, by: x)
        @op.kernel
        def _(x, by):
            while True:
                inside.set()
                time.sleep(0.0001)
        session = oarlock.Session(sys.argv[1].encode())
        threading.Thread(target=session.run, args=[[numpy.ones(2, "f4")]], daemon=True).start()
        print(inside.wait(60))
    """
    assert python(code, text(SCALE).decode()).stdout == "True\n"


@pytest.fixture
def with_package(tmp_path):
    """The environment of a process that has a package with a Python dialect installed."""
    (tmp_path / "my_lab.py").write_text(
        "from oarlock import ir\n"
        "scale = ir.Dialect('lab').operator('x; by: float', name='scale')(lambda x, by: x)\n"
        "scale.kernel(lambda x, by: x * by)\n"
        "ir.pattern(scale, name='drop-scale')(lambda b, op: op.operands)\n"
        "ir.pattern(scale, name='divide')(lambda b, op: 1 / 0)\n"
    )
    information = tmp_path / "my_lab-1.0.dist-info"
    information.mkdir()
    (information / "METADATA").write_text("Name: my_lab\nVersion: 1.0\n")
    (information / "entry_points.txt").write_text("[oarlock.plugins]\nlab = my_lab\n")
    return {"PYTHONPATH": f"{BUILD / 'python'}{os.pathsep}{tmp_path}"}


def test_a_dialect_loads_by_entry_point_in_python_and_in_the_command(scale, with_package, tmp_path):
    model = tmp_path / "m.oar"
    program(SCALE).save(model)
    code = (
        "import sys, numpy, oarlock; print(oarlock.Session(sys.argv[1]).run([numpy.ones(1, 'f4')]))"
    )
    assert "[3.]" in python(code, model, env=with_package).stdout
    assert "dialect 'lab', which no loaded plugin" in python(code, model, status=1).stderr

    def opt(*arguments, **options):
        command = sys.executable, "-m", "oarlock", "opt", model, *arguments
        return run_process(*command, env=with_package, **options)

    assert "lab.scale" in opt().stdout and "lab.scale" not in opt("--passes", "drop-scale").stdout
    assert "ZeroDivisionError" in opt("--passes", "divide", status=1).stderr
