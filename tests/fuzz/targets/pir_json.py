"""Paddle 3's exports, without the bookkeeping that would soak up most mutations."""

import json
import tempfile
from pathlib import Path

import paddle_seeds

import oarlock

INPUTS = """
%x = builtin.input {name = "x"} : f32[2,2,3,2]
%v = builtin.input {name = "v"} : f32[2]
%w = builtin.input {name = "w"} : f32[2,1,1,2]
%i = paddle.full_int_array {value = [2]}
"""
# Paddle exports none of these on a CPU.
OTHER_OPERATORS = [
    "%y, %unused = paddle.rms_norm(%x, %v)",
    "%y, %a, %b, %c, %d, %e = paddle.sync_batch_norm(%x, %v, %v) {is_test = true}",
    "%y = paddle.depthwise_conv2d_bias(%x, %w, %v) {groups = 2}",
    "%x3 = paddle.unsqueeze(%x, %i)\n%w3 = paddle.unsqueeze(%w, %i)\n"
    "%y = paddle.depthwise_conv3d_bias(%x3, %w3, %v) {groups = 2}",
    "%y, %s = paddle.fake_channel_wise_quantize_abs_max(%x) {quant_axis = 1}",
    "%s = paddle.shape64(%x)\n%y = paddle.shape_broadcast(%s, %i)",
    "%list = paddle.combine(%v, %x)\n%y = paddle.vec_slice(%list) {index = 1}",
]


def trimmed(node):
    if node.get("#") != "p" and "persistable" not in json.dumps(node.get("OA")):
        node.pop("OA", None)
    return node


def seeds():
    for graph in paddle_seeds.models("3.3.1"):
        document = json.loads(graph.read_bytes(), object_hook=trimmed)
        yield json.dumps(document, separators=(",", ":")).encode()
    with tempfile.TemporaryDirectory() as folder:
        graph = Path(folder) / "model.json"
        for lines in OTHER_OPERATORS:
            text = f'{INPUTS}{lines}\nbuiltin.output(%y) {{name = "y"}}'
            oarlock.load_program(text.encode()).save(graph)
            yield graph.read_bytes()
