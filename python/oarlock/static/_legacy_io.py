"""Where Paddle 2 keeps a model, PREFIX.pdmodel, and where Paddle 1 did, in a folder."""

from pathlib import Path

from oarlock._program import Program
from oarlock.static import _shared_io


def save_checkpoint(program: Program, prefix: Path, protocol: int) -> None:
    _shared_io.save_checkpoint(program, prefix, ".pdmodel", protocol)


def save_model(program: Program, prefix: Path) -> None:
    _shared_io.save_model(program, _shared_io.with_suffix(prefix, ".pdmodel"))


def graph_files(prefix: Path, model_filename: str | None) -> list[Path]:
    if model_filename is None:
        return [_shared_io.with_suffix(prefix, ".pdmodel"), prefix / "__model__"]
    return [prefix / f"{model_filename}.pdmodel", prefix / model_filename]
