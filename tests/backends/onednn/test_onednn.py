"""The onednn backend gives what `reference` and Paddle give."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oarlock
from corpus_cases import MODELS, Case
from project import BUILD, corpus_model
from running import command_json, python
from support.compare import assert_close
from support.programs import ProgramText, run_on_reference
from support.samples import sample_programs, tensor_operators

pytestmark = pytest.mark.skipif(
    not (BUILD / "lib/oarlock/backends/onednn.so").exists(), reason="built without oneDNN"
)

LAYERS = ["conv", "conv_transpose", "pool", "matmul", "layer_norm", "softmax"]
ACTIVATIONS = ["sigmoid", "silu", "hard_swish", "tanh"]
# oneDNN sums in f32, and `reference` in f64.
TOLERANCE = 1e-5
CONV = {"strides": [1, 1], "dilations": [1, 1], "pads": [1, 1, 1, 1]}


def check(program, inputs, label="", assume_finite=True):
    """Gives the operators that ran on oneDNN."""
    options = {"onednn.assume_finite": assume_finite}
    session = oarlock.Session(str(program).encode(), "onednn", 2, options=options)
    for got, want in zip(session.run(inputs).values(), run_on_reference(program, inputs)):
        assert_close(got, want, label, TOLERANCE if want.dtype == np.float32 else None)
    return [placed.op for placed in session.placement if placed.backend == "onednn"]


def normal(generator, *dims):
    return generator.standard_normal(dims, np.float32)


@pytest.mark.parametrize("name", LAYERS + ACTIVATIONS)
def test_samples(name):
    programs = sample_programs(tensor_operators()[name])
    assert sum(len(check(text, inputs, label)) for label, text, inputs in programs) > 0


def test_it_conforms():
    report = command_json("conform", "onednn")
    assert report["passes"] and not report["untested_kernels"]


def random_window(generator, program):
    spatial = generator.integers(1, 4)
    draw = lambda low, high, count=spatial: generator.integers(low, high, count).tolist()
    kind = generator.choice(["conv", "conv_transpose", "pool"])
    window = {
        "strides": draw(1, 4),
        "dilations": draw(1, generator.choice([2, 3])),
        "pads": draw(0, generator.choice([1, 3]), 2 * spatial),
        "same": bool(generator.random() < 0.2),
    }
    groups, kernel = int(generator.choice([1, 1, 2, 19])), draw(1, 4)
    inward, outward = draw(1, 4 if groups > 2 else 20, 2)
    x = program.input(normal(generator, 2, *draw(5, 9), groups * inward))
    if kind == "pool":
        ceil, count_padding = (generator.random(2) < 0.5).tolist()
        window |= {"kind": generator.choice(["max", "mean"]), "kernel": kernel}
        return program.op(
            "tensor.pool", [x], window | {"ceil": ceil, "count_padding": count_padding}
        )
    if kind == "conv_transpose":
        window["output_padding"] = draw(0, 2)
    add = program.constant if generator.random() < 0.5 else program.input
    weights = add(normal(generator, groups * outward, *kernel, inward))
    bias = add(normal(generator, groups * outward))
    return program.op(f"tensor.{kind}", [x, weights, bias], window | {"groups": groups})


def test_random_windows():
    generator = np.random.default_rng(0)
    taken = 0
    for _ in range(150):
        program = ProgramText()
        program.output(*random_window(generator, program))
        taken += len(check(program, program.inputs, program.lines[-2]))
    assert taken > 90


def add_layer(program, generator, kind, rows):
    """Its result is [2, rows, 5, 24]."""
    x = program.input(normal(generator, 2, rows, 5, 24), [None, None, None, 24])
    weights = lambda *dims: program.constant(normal(generator, *dims) / 8)
    operands, attributes = {
        "conv": ([x, weights(24, 3, 3, 24), weights(24)], CONV),
        "pool": ([x], CONV | {"kind": "mean", "kernel": [3, 3]}),
        "matmul": ([x, weights(24, 24)], {}),
        "layer_norm": ([x, weights(24), weights(24)], {"axis": 3, "epsilon": 1e-5}),
    }[kind]
    return program.op(f"tensor.{kind}", operands, attributes)[0]


@pytest.mark.parametrize("kind", ["conv", "pool", "matmul", "layer_norm"])
@pytest.mark.parametrize(
    ("rows", "other"),
    [(4, (2, 4, 5, 24)), (4, (2, 1, 1, 24)), (4, (1, 1, 1, 24)), (1, (1, 3, 5, 24))],
    ids=["residual", "gate", "row", "both broadcast"],
)
def test_post_ops_join_their_layer_however_they_broadcast(kind, rows, other):
    generator = np.random.default_rng(1)
    program = ProgramText()
    y = program.op("tensor.hard_swish", [add_layer(program, generator, kind, rows)])
    residual = program.input(normal(generator, *other), [None, None, None, 24])
    y = program.op("tensor.relu", program.op("tensor.add", [residual, *y]))
    program.output(*program.op("tensor.mul", [*y, program.constant(normal(generator, 24))]))
    assert check(program, program.inputs) == ["onednn.fused"]


each_activation = pytest.mark.parametrize(
    ("name", "attributes"),
    [
        *((name, {}) for name in ["relu", "gelu", *ACTIVATIONS]),
        ("gelu", {"approximate": True}),
        ("clamp", {"min": -0.5, "max": 0.25}),
        ("hard_sigmoid", {"slope": 0.3, "offset": 0.4}),
    ],
)


@each_activation
def test_an_activation_joins_its_layer(name, attributes):
    program = ProgramText()
    y = add_layer(program, np.random.default_rng(4), "conv", 3)
    program.output(*program.op(f"tensor.{name}", [y], attributes))
    assert check(program, program.inputs) == ["onednn.fused"]


def product_of_special_values(program):
    x = np.float32([np.nan, np.inf, -np.inf, -1, 0.1, 2]).reshape(-1, 1)
    weights = program.constant(np.linspace(1, 2, 24, dtype=np.float32).reshape(1, -1))
    return program.op("tensor.matmul", [program.input(x), weights])


@each_activation
def test_by_default_an_activation_keeps_nan_and_infinity(name, attributes):
    program = ProgramText()
    program.output(*program.op(f"tensor.{name}", product_of_special_values(program), attributes))
    placed = check(program, program.inputs, assume_finite=False)[0]
    assert placed == ("onednn.fused" if name in ACTIVATIONS else "tensor.matmul")


@pytest.mark.parametrize("slope", [0, 0.1, -2])
def test_by_default_a_leaky_relu_keeps_nan_and_infinity(slope):
    program = ProgramText()
    operands = [*product_of_special_values(program), program.constant(np.float32([slope]))]
    program.output(*program.op("tensor.prelu", operands))
    (placed,) = check(program, program.inputs, assume_finite=False)
    assert placed == ("onednn.fused" if slope else "tensor.matmul")


def test_a_fused_operation_refuses_an_operand_of_another_dtype():
    text = b"""
        %x = builtin.input {name = "x"} : f32[2,8]
        %bytes = builtin.input {name = "bytes"} : u8[2,8]
        %y = onednn.fused(%x, none, none, %bytes)
            {layer = "tensor.softmax", axis = 1, log = false, post_ops = (("add", 0.0, 0.0))}
        builtin.output(%y) {name = "y"}
    """
    oarlock.load_backend("onednn")
    with pytest.raises(oarlock.Error, match="a post-op's operand must be f32"):
        oarlock.Session(text, "onednn")


def test_max_pooling_keeps_nan_and_infinity():
    image = normal(np.random.default_rng(5), 2, 7, 6, 3)
    image[0, 2, 3, 1], image[1, :3, :3] = np.nan, -np.inf
    program = ProgramText()
    window = CONV | {"kind": "max", "kernel": [3, 2], "strides": [2, 1]}
    program.output(*program.op("tensor.pool", [program.input(image)], window))
    assert check(program, program.inputs) == ["tensor.pool"]


def test_a_product_over_no_elements_is_its_bias():
    program = ProgramText()
    x = program.input(np.zeros((1, 2, 2, 0), np.float32))
    operands = [x, program.input(np.zeros((3, 3, 3, 0), np.float32))]
    bias = program.input(np.float32([1, -2, 3]))
    program.output(*program.op("tensor.relu", program.op("tensor.conv", [*operands, bias], CONV)))
    assert check(program, program.inputs) == ["onednn.fused"]


@pytest.mark.parametrize("model", MODELS)
def test_corpus(model):
    session = oarlock.Session(corpus_model(model), "onednn")
    for index in (0, 1):
        case = Case(model, index)
        case.assert_matches(session.run(case.inputs))
    products = [p for p in session.placement if "conv" in p.op or "matmul" in p.op]
    assert {placed.backend for placed in products} <= {"onednn"}


def test_threads_share_a_session_over_many_shapes():
    generator = np.random.default_rng(2)
    program = ProgramText()
    program.output(add_layer(program, generator, "conv", 1))
    session = oarlock.Session(str(program).encode(), "onednn", 2)
    images = [normal(generator, 1, rows, 9, 24) for rows in range(1, 25)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda image: session.run([image]), images))
    for image, result in zip(images, results):
        assert_close(*result.values(), *run_on_reference(program, [image]), "", TOLERANCE)


def run_script(code):
    program = ProgramText()
    program.output(add_layer(program, np.random.default_rng(3), "conv", 1))
    start = """
        import os, sys, numpy as np, oarlock
        model, image = sys.argv[1].encode(), np.ones((1, 40, 40, 24), np.float32)
    """
    return python(start.rstrip(" ") + code, str(program)).stdout.split()


def test_onednn_loads_only_when_chosen_and_brings_no_second_tbb():
    code = """
        def count(name):
            return len({line.split()[-1] for line in open("/proc/self/maps") if name in line})
        for device in ["cpu", "onednn"]:
            oarlock.Session(model, device).run([image])
            print(count("libdnnl"), count("libtbb.so"))
    """
    assert run_script(code) == ["0", "1", "1", "1"]


def test_a_forked_child_runs_the_same_session():
    code = """
        session = oarlock.Session(model, "onednn", 2)
        (want,) = session.run([image]).values()
        if os.fork() == 0:
            session.run([image[:, :7]])
            os._exit(int(not np.array_equal(*session.run([image]).values(), want)))
        print(os.wait()[1])
    """
    assert run_script(code) == ["0"]


def test_the_primitive_cache_keeps_to_its_capacity():
    code = """
        import ctypes
        session = oarlock.Session(model, "onednn", options={"onednn.cache_capacity": 7})
        session.run([image])
        capacity = ctypes.c_int()
        ctypes.CDLL("libdnnl.so.3").dnnl_get_primitive_cache_capacity(ctypes.byref(capacity))
        print(capacity.value)
    """
    assert run_script(code) == ["7"]
