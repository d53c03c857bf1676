"""Saving and loading programs and their variables."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from oarlock import _core
from oarlock._error import Error
from oarlock._files import user_path
from oarlock._plugins import load_entry_points
from oarlock._program import Program, load_program
from oarlock.static import _legacy_io, _pir_io, _shared_io
from oarlock.static._shared_io import PathLike, State
from oarlock.static._variable import (
    Names,
    Variable,
    as_list,
    names_of,
    program_of,
    stored_variables,
    variable_of,
)

# What these choose in Paddle changes nothing that a model computes.
_IDLE_SAVE_OPTIONS = {"clip_extra", "readable", "skip_prune_program", "trainable"}


def _io_for(program: Program, legacy_format: bool | None) -> ModuleType:
    is_legacy = (
        _core.format_of(program._core) == "pdmodel" if legacy_format is None else legacy_format
    )
    return _legacy_io if is_legacy else _pir_io


def _chosen(
    program: Program, vars: Names | None, predicate: Callable[[Variable], bool] | None = None
) -> list[str]:
    if vars is not None:
        return names_of(vars)
    return [v.name for v in stored_variables(program) if predicate is None or predicate(v)]


def _folder(dirname: PathLike | None) -> Path:
    return user_path(dirname or "")


def save(
    program: Program, model_path: PathLike, protocol: int = 4, *, legacy_format: bool | None = None
) -> None:
    """Writes .pdparams, .pdopt and the graph, by default in the format that it was read from."""
    program = program_of(program, None, "program")
    _io_for(program, legacy_format).save_checkpoint(
        program, _shared_io.as_prefix(model_path), protocol
    )


def load(
    program: Program, model_path: PathLike, executor: object = None, var_list: Names | None = None
) -> None:
    """Sets all variables, or those of `var_list`, from what `save` or `save_vars` wrote."""
    names = _chosen(program_of(program, None, "program"), var_list)
    _shared_io.assign(program, _shared_io.read_checkpoint(_folder(model_path), names), names)


def load_program_state(model_path: PathLike, var_list: Names | None = None) -> State:
    """The values that `save` or `save_vars` wrote, by name."""
    return _shared_io.read_checkpoint(
        _folder(model_path), None if var_list is None else names_of(var_list)
    )


def set_program_state(program: Program, state_dict: Mapping[str, Any]) -> None:
    """Sets each of the program's variables that `state_dict` has."""
    if not isinstance(state_dict, Mapping):
        raise Error(f"expected a state dict, got {type(state_dict).__name__}")
    program = program_of(program, None, "program")
    _shared_io.assign(program, state_dict, _chosen(program, None, lambda v: v.name in state_dict))


def save_vars(
    executor: object,
    dirname: PathLike | None,
    main_program: Program | None = None,
    vars: Names | None = None,
    predicate: Callable[[Variable], bool] | None = None,
    filename: str | None = None,
) -> bytes | None:
    """Writes a file for each variable, or all into `filename`. With neither path it gives bytes."""
    vars = None if vars is None else as_list(vars)
    program = program_of(main_program, vars, "main_program")
    names = _chosen(program, vars, predicate)
    if dirname is None and filename is None:
        return _shared_io.tensor_stream(program, names)
    _shared_io.write_tensors(program, _folder(dirname), names, filename)
    return None


def load_vars(
    executor: object,
    dirname: PathLike | None,
    main_program: Program | None = None,
    vars: Names | None = None,
    predicate: Callable[[Variable], bool] | None = None,
    filename: str | bytes | None = None,
) -> None:
    """Reads what `save_vars` wrote. `filename` may be the bytes that it gave."""
    vars = None if vars is None else as_list(vars)
    program = program_of(main_program, vars, "main_program")
    names = _chosen(program, vars, predicate)
    if isinstance(filename, bytes):
        state = _shared_io.parse_tensors(filename, names)
    else:
        state = _shared_io.read_tensors(_folder(dirname), names, filename)
    _shared_io.assign(program, state, names)


def normalize_program(program: Program, feed_vars: Names, fetch_vars: Names) -> Program:
    """A copy with only what computes the fetches from the feeds.

    Each is a variable or a name: of an input, of an output, or of an operation's location.
    """
    program = program_of(program, None, "program")
    return Program(_core.prune(program._core, names_of(feed_vars), names_of(fetch_vars)))


def deserialize_program(data: bytes) -> Program:
    """A graph file's program. Its parameters have no values until they are loaded or set."""
    load_entry_points()
    return Program(_core.deserialize_graph(data))


def save_inference_model(
    path_prefix: PathLike,
    feed_vars: Names,
    fetch_vars: Names,
    executor: object = None,
    *,
    program: Program | None = None,
    legacy_format: bool | None = None,
    **options: bool,
) -> None:
    """Writes the pruned graph, by default in the format that it was read from, and .pdiparams."""
    if unknown := options.keys() - _IDLE_SAVE_OPTIONS:
        raise Error(f"save_inference_model does not take {', '.join(sorted(unknown))}")
    fetch_vars = as_list(fetch_vars)
    pruned = normalize_program(program_of(program, fetch_vars, "program"), feed_vars, fetch_vars)
    _io_for(pruned, legacy_format).save_model(pruned, _shared_io.as_prefix(path_prefix))


def load_inference_model(
    path_prefix: PathLike | None,
    executor: object = None,
    *,
    model_filename: str | bytes | None = None,
    params_filename: str | bytes | None = None,
) -> list[Any]:
    """Gives [program, feed names, fetch variables]. Without a path the two file names are bytes."""
    if isinstance(model_filename, bytes) and path_prefix is None:
        program = load_program(model_filename, params_filename)
    elif (
        path_prefix is None
        or isinstance(model_filename, bytes)
        or isinstance(params_filename, bytes)
    ):
        raise Error("give either a path, or the two files' bytes")
    else:
        prefix = _folder(path_prefix)
        graphs = [
            file for io in (_pir_io, _legacy_io) for file in io.graph_files(prefix, model_filename)
        ]
        graph = next(filter(Path.is_file, graphs), prefix / (model_filename or ""))
        program = load_program(graph, prefix / params_filename if params_filename else None)
    feeds = [info.name for info in program.inputs]
    return [program, feeds, [variable_of(program, info) for info in program.outputs]]
