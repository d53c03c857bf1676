"""Paddle 2's exports, without the bookkeeping that would soak up most mutations."""

import paddle_seeds  # Puts paddle_files on the path.
from paddle_files import field

BLOCK, OPERATOR, ATTRIBUTE, OPERATOR_VERSIONS = 1, 4, 4, 5
ANNOTATIONS = (b"op_", b"with_quant_attr", b"use_mkldnn", b"use_cudnn")


def take_varint(data):
    size = next(i for i, byte in enumerate(data) if byte < 128) + 1
    return sum((byte & 127) << 7 * i for i, byte in enumerate(data[:size])), data[size:]


def fields_of(message):
    """Only for messages of integers and bytes."""
    while message:
        tag, message = take_varint(message)
        value, message = take_varint(message)
        if tag & 7:
            value, message = message[:value], message[value:]
        yield tag >> 3, value


def trimmed(message, path=()):
    kept = b""
    for number, value in fields_of(message):
        here = (*path, number)
        if here in [(BLOCK,), (BLOCK, OPERATOR)]:
            value = trimmed(value, here)
        is_annotation = here == (BLOCK, OPERATOR, ATTRIBUTE) and value[2:].startswith(ANNOTATIONS)
        if not is_annotation and here != (OPERATOR_VERSIONS,):
            kept += field(number, value)
    return kept


def seeds():
    for graph in paddle_seeds.models("2.6.2"):
        yield trimmed(graph.read_bytes())
