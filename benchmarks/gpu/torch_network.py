"""The baseline: a model as straight-line PyTorch code, made from its operators.

It gets every advantage that a careful port would have. Batch norm is folded, images stay in
PyTorch's order of axes, biases go into their layers, and no module or interpreter is in the way.
"""

import re
from collections.abc import Callable
from pathlib import Path

import torch

import oarlock
from benchmarks.gpu.torch_operators import code_of, is_linear
from benchmarks.gpu.torch_writer import Code, Writer

Network = Callable[..., list[torch.Tensor]]


def with_early_frees(lines: list[str]) -> list[str]:
    """Drops each tensor after its last use, as a model's own `x = layer(x)` would."""
    last_uses = {name: at for at, line in enumerate(lines) for name in re.findall(r"\bv\d+", line)}
    freeing = list(lines)
    for name, at in last_uses.items():
        if at < len(lines) - 1:
            freeing[at] += f"; del {name}"
    return freeing


def torch_network(model: Path, device: str, channels_last: bool = False) -> Network:
    """Takes and gives tensors in the model's order. Raises `Unsupported`."""
    writer = Writer(device, torch.channels_last if channels_last else torch.contiguous_format)
    input_count, outputs = 0, []
    for op in oarlock.optimize(model, "reference").body.operations:
        if op.name == "builtin.input":
            writer.define(op.result, Code(f"inputs[{input_count}]"))
            input_count += 1
        elif op.name == "builtin.output":
            outputs.append(writer.name(op.operands[0]))
        elif op.name != "builtin.constant" and not is_linear(op):
            writer.define(op.result, code_of(writer, op))
    lines = with_early_frees([*writer.lines, f"return [{', '.join(outputs)}]"])
    exec("\n    ".join(["def network(*inputs):", *lines]), writer.scope)
    network: Network = writer.scope["network"]
    return network


def as_cuda_graph(network: Network, example: torch.Tensor) -> Network:
    """For inputs of the example's shape. Each call overwrites the outputs of the one before."""
    fixed_input = example.clone()
    # cuDNN chooses its algorithms in the first calls, which cannot be captured.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            network(fixed_input)
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = network(fixed_input)

    def replay(x: torch.Tensor) -> list[torch.Tensor]:
        fixed_input.copy_(x)
        graph.replay()
        return outputs

    return replay
