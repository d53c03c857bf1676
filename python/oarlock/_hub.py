"""Models on the Hugging Face Hub, named hf://owner/repo[@revision][/folder or file]."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from oarlock._error import Error

_ADDRESS = re.compile(r"hf://([^/@]+/[^/@]+)(?:@([^/]+))?(?:/(.*))?")


def _weights_of(graph: str) -> str:
    return str(PurePosixPath(graph).with_suffix(".pdiparams"))


def choose_graph(files: Sequence[str], wanted: str) -> str:
    """`wanted` is one of the files, a folder, or empty for the whole repository."""
    if wanted in files:
        return wanted
    inside = [name for name in files if not wanted or name.startswith(f"{wanted}/")]
    pir = [name for name in inside if name.endswith(".json") and _weights_of(name) in files]
    legacy = [name for name in inside if name.endswith(".pdmodel")]
    onnx = [name for name in inside if name.endswith(".onnx")]
    # Its neighbours are usually quantised variants.
    plain_onnx = [name for name in onnx if PurePosixPath(name).name == "model.onnx"]
    graphs = pir or legacy or plain_onnx or onnx
    if not graphs:
        raise Error("there is no Paddle or ONNX model there")
    if len(graphs) > 1:
        raise Error(f"it could mean any of {', '.join(graphs)}; name one of them")
    return graphs[0]


def files_of_model(files: Sequence[str], graph: str) -> list[str]:
    """The graph, and its weights as Paddle or ONNX's exporters name them."""
    names = {graph, _weights_of(graph)}
    if graph.endswith(".onnx"):
        return [name for name in files if name.startswith(graph)]
    return [name for name in files if name in names]


def _download(repo: str, revision: str | None, wanted: str) -> Path:
    try:
        import huggingface_hub as hub
    except ImportError:
        raise Error("this needs huggingface_hub; install oarlock[hub]") from None

    try:
        files = hub.list_repo_files(repo, revision=revision)
    except Exception as failure:
        try:
            snapshot = Path(hub.snapshot_download(repo, revision=revision, local_files_only=True))
        except Exception:
            raise failure from None
        cached = [str(file.relative_to(snapshot)) for file in snapshot.rglob("*") if file.is_file()]
        return snapshot / choose_graph(cached, wanted)
    graph = choose_graph(files, wanted)
    paths = {
        name: hub.hf_hub_download(repo, name, revision=revision)
        for name in files_of_model(files, graph)
    }
    return Path(paths[graph])


def fetch(address: str) -> Path:
    """Gives the graph file in the hub's cache, which alone serves if the hub cannot be reached."""
    match = _ADDRESS.fullmatch(address)
    if not match:
        raise Error(f"{address}: expected hf://owner/repo, then perhaps @revision and /file")
    repo, revision, wanted = match.groups()
    try:
        return _download(repo, revision, (wanted or "").rstrip("/"))
    except Exception as failure:
        raise Error(f"{address}: {failure}") from failure
