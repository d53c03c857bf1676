"""What the two graph formats share: paths, pickled checkpoints and tensor streams."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import numpy as np

from oarlock import _checkpoint, _core
from oarlock._error import Error
from oarlock._files import naming, replacing, user_path
from oarlock._program import Program
from oarlock.static._checkpoint_files import current_pickles, replacing_checkpoint
from oarlock.static._variable import stored_variables

if TYPE_CHECKING:
    import numpy.typing as npt

PathLike = str | os.PathLike[str]
State = dict[str, "npt.NDArray[Any]"]
_CHECKPOINT_SUFFIXES = (".pdparams", ".pdopt", ".pdmodel", ".json")


def as_prefix(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or os.path.basename(path) in ("", ".", ".."):
        raise Error(f"expected a path that ends in a file's prefix, got {path!r}")
    return user_path(path)


def with_suffix(prefix: Path, suffix: str) -> Path:
    """Unlike `Path.with_suffix`, this keeps a dot in the prefix, and takes the folder `.`."""
    return Path(f"{prefix}{suffix}")


def save_model(program: Program, graph: Path) -> None:
    with naming(graph.parent):
        graph.parent.mkdir(parents=True, exist_ok=True)
    program.save(graph)


def save_checkpoint(program: Program, prefix: Path, suffix: str, protocol: int) -> None:
    graph = _core.serialize_graph(program._core, suffix)
    states: dict[str, State] = {".pdparams": {}, ".pdopt": {}}
    for variable in stored_variables(program):
        states[".pdparams" if variable.is_parameter else ".pdopt"][variable.name] = (
            variable.get_value()
        )
    with naming(prefix), replacing_checkpoint(prefix, suffix) as files:
        for path in (files.weights, files.optimiser):
            with files.writing(path) as file:
                _checkpoint.save(states[path.suffix], file, protocol)
        with files.writing(files.graph) as file:
            file.write(graph)


def read_checkpoint(path: Path, names: Sequence[str] | None) -> State:
    """The pickles behind a prefix or, given the names, what `write_tensors` wrote."""
    prefix = path.with_suffix("") if path.suffix in _CHECKPOINT_SUFFIXES else path
    pickles = current_pickles(prefix)
    if not os.path.isfile(pickles[0]):
        if not os.path.exists(path):
            raise Error(f"{pickles[0]}: there is no such file", "not_found")
        if names is None:
            raise Error(f"{path}: its tensors have no names, so `var_list` must give them")
        return (
            read_tensors(path, names, None)
            if path.is_dir()
            else read_tensors(path.parent, names, path.name)
        )
    state: State = {}
    for file in filter(Path.is_file, pickles):
        loaded = _checkpoint.load(file)
        if not isinstance(loaded, dict):
            raise Error(f"{file}: it holds a {type(loaded).__name__}, not variables by name")
        state |= loaded
    return state


def _own_file(folder: Path, name: str) -> Path:
    path = PurePosixPath(name)
    if not path.parts or path.is_absolute() or ".." in path.parts or "\0" in name:
        raise Error(f"the variable {name!r} names a file outside {folder}")
    return folder / name


def _names_by_file(
    folder: Path, names: Sequence[str], filename: str | None
) -> dict[Path, list[str]]:
    if filename is not None:
        return {folder / filename: sorted(set(names))}
    return {_own_file(folder, name): [name] for name in names}


def tensor_stream(program: Program, names: Sequence[str]) -> bytes:
    return _core.write_tensor_stream([program.parameter(name) for name in sorted(set(names))])


def write_tensors(
    program: Program, folder: Path, names: Sequence[str], filename: str | None
) -> None:
    for path, held in _names_by_file(folder, names, filename).items():
        with naming(path), replacing(path) as file:
            file.write(tensor_stream(program, held))


def parse_tensors(stream: bytes, names: Sequence[str]) -> State:
    tensors = _core.read_tensor_stream(stream)
    if len(tensors) != len(set(names)):
        raise Error(
            f"it holds {len(tensors)} tensors, not the {len(set(names))} that were asked for"
        )
    return dict(zip(sorted(set(names)), tensors))


def read_tensors(folder: Path, names: Sequence[str], filename: str | None) -> State:
    state: State = {}
    for path, held in _names_by_file(folder, names, filename).items():
        with naming(path):
            state |= parse_tensors(path.read_bytes(), held)
    return state


def assign(program: Program, state: Mapping[str, Any], names: Sequence[str]) -> None:
    """Sets all of the named parameters, or none of them."""
    declared = {info.name: info for info in program.parameters}
    if missing := [name for name in names if name not in state]:
        raise Error(f"no value is stored for {', '.join(missing)}", "not_found")
    for name in names:
        if name not in declared:
            raise Error(f"the program has no parameter {name!r}", "not_found")
        if not hasattr(state[name], "__array__"):
            raise Error(f"the value of {name!r} is a {type(state[name]).__name__}, not an array")
        value, (_, dtype, shape) = np.asarray(state[name]), declared[name]
        fits = len(shape) == value.ndim and all(a in (b, None) for a, b in zip(shape, value.shape))
        if value.dtype != dtype or not fits:
            raise Error(f"{name!r} is {dtype}{list(shape)}, not {value.dtype}{list(value.shape)}")
    for name in names:
        program.set_parameter(name, state[name])
