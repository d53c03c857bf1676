"""The smallest of ONNX's node tests for each operator and attribute, and what those leave out."""

import sys

import numpy as np
import onnx

from onnx_oracle import parse
from project import ROOT

sys.path.append(str(ROOT / "tests/dialects/onnx"))
from onnx_node_cases import all_cases, as_array, is_counted

import oarlock

FUNCTION = '<domain: "local", opset_import: ["": 20, "local": 1]>'
GRAPHS = [
    f"""g (float[N,3] x, bool c) => (y) {{ y = local.Outer <slope = 0.5> (x, c) }}
        {FUNCTION} Outer <slope> (x, c) => (y) {{
          a = local.Inner <alpha: float = @slope> (x)
          y = local.Choose <yes = t () => (r) {{ r = local.Inner (a) }}> (c, a) }}
        {FUNCTION} Inner <alpha: float = 3.0> (x, low) => (y) {{
          a = LeakyRelu <alpha: float = @alpha> (x) y = Clip (a, low) }}
        {FUNCTION} Choose <yes, no: graph = e () => (r) {{ r = Neg (x) }}> (c, x) => (y) {{
          y = If <then_branch: graph = @yes, else_branch: graph = @no> (c) }}""",
    """g (float[N,2] x, bool c) => (y, all) <int64 n = {3}> {
         y, all = Loop (n, c, x) <body = b (int64 t, bool go, v) => (go, next, sum) {
           sum = ReduceSum (v)
           next = If (go) <then_branch = t () => (r) { r = Concat <axis = 0> (v, x) },
                           else_branch = e () => (r) <float w = {2}> { r = Mul (v, w) }> }> }""",
    """g (float[2,N] x) => (y, z, n) <int64 at = {-1}> {
         s = SequenceConstruct (x, x) longer = SequenceInsert (s, x) n = SequenceLength (longer)
         y = ConcatFromSequence <axis = 1, new_axis = 1> (longer) z = SequenceAt (longer, at) }""",
    """g (float[N,2,H,3] x) => (y) <int64[1] zero = {0}, int64[1] two = {2}, int64[2] to = {4, 5}> {
         shape = Shape (x) head = Slice (shape, zero, two) sizes = Concat <axis = 0> (head, to)
         large = Resize <mode = "linear"> (x, , , sizes)
         rank = Size (shape) end = Constant <value_int = 4> () is_image = Equal (rank, end)
         y = If (is_image) <then_branch = t () => (r) { r = Flatten (large) },
                            else_branch = e () => (r) { r = Squeeze (large, zero) }> }""",
    """g (float[N,2,5,5] x) => (y) <float[2,1,1,2] w = {1, 2, 3, 4}, float[2] v = {1, 2}> {
         c = Conv <group = 2, strides = [1, 2], pads = [0, 1, 0, 1]> (x, w, v)
         n = BatchNormalization (c, v, v, v, v) a = HardSwish (n) s = GlobalAveragePool (a)
         m = Mul (a, s) y = ConvTranspose <group = 2, strides = [2, 2]> (m, w) }""",
]
LOCATIONS = ["data/w", "up/model/data/w", "link", "up/model_outside", "../model_outside"]
MAX_BYTES = 3000


def without_extras(model):
    """Bytes that oarlock skips would soak up mutations."""
    model.ClearField("producer_name")
    model.graph.ClearField("name")
    model.graph.ClearField("value_info")
    for output in model.graph.output:
        output.ClearField("type")
    return model.SerializeToString()


def variants(case):
    """As it is; with settings as initialisers, so that they mutate; and with open dimensions."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    yield without_extras(model)
    for index, (port, value) in enumerate(zip(list(model.graph.input), case.data_sets[0][0])):
        array = as_array(value)
        if array.size <= 16 and (index > 0 or array.dtype == np.int64):
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, port.name))
            model.graph.input.remove(port)
    yield without_extras(model)
    for port in model.graph.input[:1]:
        for dim in port.type.tensor_type.shape.dim[::2]:
            dim.ClearField("dim_value")
    yield without_extras(model)


def features(model):
    nodes = model.graph.node
    if len(nodes) > 1:
        return {(a.op_type, b.op_type) for a, b in zip(nodes, nodes[1:])}
    node = nodes[0]
    ports = [(index, bool(name)) for index, name in enumerate(node.input)], len(node.output)
    return {(node.op_type, str(ports)), *((node.op_type, a.name, a.s) for a in node.attribute)}


def loads(model):
    try:
        oarlock.load_program(model.SerializeToString())
    except oarlock.Error:
        return False
    return True


def node_seeds():
    def size(case):
        return case.model.ByteSize() + sum(as_array(x).size for x in case.data_sets[0][0])

    seen = set()
    for case in sorted(filter(is_counted, all_cases()), key=size):
        is_new = not features(case.model) <= seen
        if is_new and case.model.ByteSize() <= MAX_BYTES and loads(case.model):
            seen |= features(case.model)
            yield from variants(case)


def external_seeds():
    for location in LOCATIONS:
        model = parse("g () => (y) { y = Neg (w) }")
        tensor = model.graph.initializer.add(name="w", dims=[2, 3], data_type=1, data_location=1)
        for key, value in {"location": location, "offset": "8", "length": "24"}.items():
            tensor.external_data.add(key=key, value=value)
        yield without_extras(model)


def seeds():
    yield from (without_extras(parse(text)) for text in GRAPHS)
    yield from external_seeds()
    yield from node_seeds()
