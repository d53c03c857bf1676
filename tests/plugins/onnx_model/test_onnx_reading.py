"""Stored tensors, external data, functions, limits and damaged files."""

import sys

import numpy as np
import onnx
import pytest

import oarlock
from onnx_oracle import parse
from project import ROOT
from running import python

sys.path.append(str(ROOT / "tests/plugins/formats"))
from paddle_files import field

WEIGHT = np.arange(6, dtype=np.float32).reshape(2, 3)
ONES = np.ones((4, 3), np.float32)


def run(model, *inputs):
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return oarlock.Session(source, threads=1).run(inputs)["y"]


def with_weight(tensor):
    model = parse("g () => (y) { y = Identity (w) }")
    model.graph.initializer.append(tensor)
    return model


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("dtype", "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split())
def test_every_way_to_store_a_tensor(dtype, raw):
    want = (WEIGHT.astype(int) - 2).astype(dtype)
    code = onnx.helper.np_dtype_to_tensor_dtype(want.dtype)
    tensor = onnx.helper.make_tensor("w", code, want.shape, want.tobytes() if raw else want, raw)
    np.testing.assert_array_equal(run(with_weight(tensor)), want, strict=True)


def test_symbolic_dimensions_are_open_and_an_initialiser_is_a_parameter():
    model = parse("g (float[N,3] x, float[3] w) => (y) <float[3] w = {1, 2, 3}> { y = Mul (x, w) }")
    program = oarlock.load_program(model.SerializeToString())
    assert [(port.name, port.shape) for port in program.inputs] == [("x", (None, 3))]
    program.set_parameter("w", np.float32([4, 5, 6]))
    assert run(program, ONES).tolist() == [[4, 5, 6]] * 4


def external_model(folder, **settings):
    tensor = onnx.TensorProto(name="w", dims=WEIGHT.shape, data_type=1, data_location=1)
    for key, value in settings.items():
        tensor.external_data.add(key=key, value=str(value))
    (folder / "model/data").mkdir(parents=True)
    (folder / "model/data/w").write_bytes(bytes(8) + WEIGHT.tobytes())
    (folder / "outside").write_bytes(WEIGHT.tobytes())
    (folder / "model/link").symlink_to(folder / "outside")
    (folder / "model/m.onnx").write_bytes(with_weight(tensor).SerializeToString())
    return folder / "model"


def test_external_data(tmp_path):
    folder = external_model(tmp_path, location="data/w", offset=8, length=24)
    np.testing.assert_array_equal(run(folder), WEIGHT)
    with pytest.raises(oarlock.Error, match="must be loaded by its path"):
        run((folder / "m.onnx").read_bytes())


def test_a_pointer_in_place_of_external_data_is_named(tmp_path):
    folder = external_model(tmp_path, location="data/w", offset=4096)
    (folder / "data/w").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(oarlock.Error, match="'data/w' .* Git LFS pointer"):
        run(folder)


def test_many_tensors_cannot_each_copy_one_data_file(tmp_path):
    (tmp_path / "w").write_bytes(bytes(1 << 24))
    model = with_weight(onnx.numpy_helper.from_array(WEIGHT, "w"))
    for index in range(1000):
        tensor = model.graph.initializer.add(name=f"t{index}", dims=[1 << 22], data_type=1)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="w")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(oarlock.Error, match="'t16': .* more than the limit of 16 times"):
        oarlock.load_program(tmp_path / "m.onnx")


def test_external_data_may_be_linked_beside_the_model_as_in_a_hub_cache(tmp_path):
    folder = external_model(tmp_path, location="link")
    (folder / "m.onnx").rename(tmp_path / "blob")
    (folder / "m.onnx").symlink_to(tmp_path / "blob")
    np.testing.assert_array_equal(run(folder), WEIGHT)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"location": "../outside"}, "outside the model's folder"),
        ({"location": "{folder}/outside"}, "outside the model's folder"),
        ({"location": "link"}, "a link that leaves the model's folder"),
        ({"location": "data"}, "not a regular file"),
        ({"location": "absent"}, "No such file"),
        ({"location": "data/w", "offset": 12}, "cut short"),
        ({"location": "data/w", "offset": -1}, "is no number"),
        ({"location": "data/w", "length": 20}, "has 20 bytes, but its shape needs 24"),
    ],
)
def test_bad_external_data_is_refused(tmp_path, settings, message):
    settings = settings | {"location": settings["location"].format(folder=tmp_path)}
    with pytest.raises(oarlock.Error, match=f"m.onnx: tensor 'w': .*{message}"):
        run(external_model(tmp_path, **settings))


FUNCTION = '<domain: "local", opset_import: ["": 20, "local": 1]>'


def test_functions_nest_and_hand_on_attributes():
    model = parse(f"""
        g (float[N,3] x) => (y) {{ a = local.Outer <slope = 0.5> (x) y = local.Inner (a) }}
        {FUNCTION} Outer <slope> (x) => (y) {{
          n = Neg (x)
          y = local.Inner <alpha: float = @slope> (n)
        }}
        {FUNCTION} Inner <alpha: float = 3.0> (x, low) => (y) {{
          a = LeakyRelu <alpha: float = @alpha> (x)
          y = Clip (a, low)
        }}""")
    np.testing.assert_array_equal(run(model, ONES), -1.5 * ONES)


def test_a_function_that_calls_itself_is_refused():
    model = parse(f"""g (float x) => (y) {{ y = local.F (x) }}
                      {FUNCTION} F (x) => (y) {{ y = local.F (x) }}""")
    with pytest.raises(oarlock.Error, match="nest deeper than 64"):
        run(model)


def test_damaged_files_load_or_raise(tmp_path):
    model = parse(f"""
        g (float[N,2,5,5] x) => (y) <float[2,1,1,2] w = {{1, 2, 3, 4}}, int64 n = {{2}},
                                     float[4] s = {{1, 1, 2, 3}}, int64[2] to = {{0, -1}}> {{
          c = Conv <group = 2, strides = [1, 2], pads = [0, 1, 0, 1]> (x, w)
          p, i = MaxPool <kernel_shape = [2, 2], ceil_mode = 1> (c)
          r = Resize <mode = "linear"> (p, , s)
          f = Reshape (r, to)
          e = Einsum <equation = "ab,cb->ac"> (f, f)
          y = Loop (n, , e) <body = b (int64 t, bool go, v) => (go, next) {{ next = local.F (v) }}>
        }}
        {FUNCTION} F (x) => (y) {{ y = Softmax <axis = 1> (x) }}""")
    onnx.save(model, tmp_path / "m.onnx")
    code = """
        import pathlib, sys, oarlock
        whole = pathlib.Path(sys.argv[1]).read_bytes()
        oarlock.Session(whole, threads=1)
        refused = 0
        for at in range(len(whole)):
            changed = [whole[:at] + bytes([b]) + whole[at + 1:] for b in (0, 127, whole[at] ^ 1)]
            for damaged in [whole[:at], *changed]:
                try:
                    oarlock.Session(damaged, threads=1)
                except oarlock.Error as error:
                    assert error.code != "internal", (at, error)
                    refused += 1
        print(refused > len(whole))
    """
    assert python(code, tmp_path / "m.onnx").stdout == "True\n"


def nested_branches(depth):
    """Built from bytes, since protobuf's own parser stops at a third of the limit."""
    plain = field(1, field(1, b"x") + field(2, b"y") + field(4, b"Neg")) + field(12, field(1, b"y"))
    graph = plain
    for _ in range(depth):
        branches = b"".join(
            field(5, field(1, name) + field(20, onnx.AttributeProto.GRAPH) + field(6, body))
            for name, body in [(b"then_branch", graph), (b"else_branch", plain)]
        )
        node = field(1, b"c") + field(2, b"y") + field(4, b"If") + branches
        graph = field(1, node) + field(12, field(1, b"y"))
    # Protobuf merges the two graphs.
    return parse("g (float[4,3] x, bool c) => () {}").SerializeToString() + field(7, graph)


def test_subgraphs_nest_as_deep_as_the_limit():
    np.testing.assert_array_equal(run(nested_branches(64), ONES, np.array(True)), -ONES)
    with pytest.raises(oarlock.Error, match="nest deeper than 64"):
        run(nested_branches(65))


def doubling(levels, innermost, given="<value = float[1] {1}>"):
    """Each function calls the one below it twice."""
    call = "local.F{} <value: tensor = @value>"
    functions = "".join(
        f"""{FUNCTION} F{level + 1} <value> (x) => (y) {{
              a = {call.format(level)} (x) y = {call.format(level)} (a) }}"""
        for level in range(levels)
    )
    return parse(f"""g (float[1] x) => (y) {{ y = local.F{levels} {given} (x) }} {functions}
                     {FUNCTION} F0 <value> (x) => (y) {{ {innermost} }}""")


MANY = ", ".join(["1"] * 100_000)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ((40, "y = Softplus (x)"), "more operators than the limit"),
        ((14, f"y = Sum ({', '.join(['x'] * 1000)})"), "more names and attributes than the limit"),
        ((14, f"y = Constant <value_floats: floats = [{MANY}]> ()"), "limit of 2 GiB"),
        (
            (14, "y = Constant <value: tensor = @value> ()", f"<value = float[100000] {{{MANY}}}>"),
            "limit of 2 GiB",
        ),
    ],
    ids=["operators", "operands", "own constant", "the caller's constant"],
)
def test_functions_cannot_inline_past_the_limits(model, message):
    with pytest.raises(oarlock.Error, match=message):
        run(doubling(*model))


def test_functions_inline_within_the_limits():
    model = doubling(8, "one = Constant <value: tensor = @value> () y = Add (x, one)")
    assert run(model, np.float32([1])).tolist() == [257]


@pytest.mark.parametrize(
    ("number", "count", "message"),
    [
        (5, 500_001, "more operators than the limit"),
        (11, 500_001, "more operators than the limit"),
        (15, 10_000_001, "more names and attributes than the limit"),
    ],
    ids=["initialisers", "inputs", "anything"],
)
def test_empty_fields_are_counted_before_they_are_parsed(number, count, message):
    with pytest.raises(oarlock.Error, match=message):
        run(b"\x08\x08" + field(7, field(number, b"") * count))


def test_a_default_subgraph_cannot_reach_other_dialects():
    model = parse("""
        g (float x, bool c) => (y) { y = local.F (x, c) }
        <domain: "local", opset_import: ["": 20, "builtin": 1]>
        F <both: graph = b () => (r) { r = builtin.input <name = "z"> () }> (x, c) => (y) {
          y = If <then_branch: graph = @both, else_branch: graph = @both> (c) }""")
    with pytest.raises(oarlock.Error, match="no loaded plugin defines the operator builtin.input"):
        run(model)


def test_any_byte_but_zero_is_true():
    model = parse("g () => (y) { y = Not (w) }")
    model.graph.initializer.add(name="w", dims=[3], data_type=9, raw_data=bytes([0, 1, 2]))
    assert run(model).tobytes() == bytes([1, 0, 0])
    model.graph.node[0].op_type = "Identity"
    assert run(model).tobytes() == bytes([0, 1, 1])
