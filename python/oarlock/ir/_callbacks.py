"""Turns the host's calls into calls of an operator's Python functions."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from oarlock import _ir
from oarlock._error import Error
from oarlock.ir._builder import Builder
from oarlock.ir._encoding import make_type, read_type, to_array, to_dims, to_variable
from oarlock.ir._graph import Operation, Value, attrs_of
from oarlock.ir._scope import Scope, callback_scope
from oarlock.ir._types import NUMPY_DTYPES, TensorType, Type, tensor_type_of

_UNKNOWN_ELEMENT = -(2**63)


def _listed(results: Any) -> Sequence[Any]:
    """Several results come as a tuple, and none as None."""
    return results if isinstance(results, tuple | list) else [] if results is None else [results]


def _tensor_type(value: int) -> TensorType | None:
    return tensor_type_of(read_type(_ir.value_type(value)))


def _to_result(array: npt.ArrayLike, value: int) -> _ir.Variable:
    """Only the type of the value that it is for can tell bf16 from uint16."""
    declared = _tensor_type(value)
    return to_variable(array, "bf16" if declared and declared.dtype == "bf16" else None)


class Callbacks:
    """One version of an operator's definition. The host keeps it for ever."""

    def __init__(self, signature: str, functions: Mapping[str, Callable[..., Any]]) -> None:
        self._functions = dict(functions)
        # The host checks the signature. Only its strings could mislead these patterns.
        plain = re.sub(r'"(\\.|[^"\\])*"', "", signature)
        self._reads_contents = ["$" in name for name in re.split(r"[;{-]", plain)[0].split(",")]
        self._region_names = re.findall(r"[\w.]+", plain.partition("{")[2])
        self._makes_results = "~" in plain or "shape_rule" not in functions

    def defines(self, name: str) -> bool:
        return name in self._functions

    def shape_rule(
        self, query: int, op: int, in_run: list[tuple[str, list[int]] | None] | None
    ) -> None:
        types: list[Type | None] = []
        for index, value in enumerate(_ir.op_operands(op)):
            seen = in_run[index] if in_run else None
            of = TensorType(*seen) if seen else read_type(_ir.value_type(value)) if value else None
            tensor = of and tensor_type_of(of)
            if tensor and self._reads_contents[min(index, len(self._reads_contents) - 1)]:
                of = TensorType(tensor.dtype, tensor.shape, _contents(query, index, value, tensor))
            types.append(of)
        with callback_scope() as scope:
            regions = dict(zip(self._region_names, Operation(scope, op).regions))
            results = self._functions["shape_rule"](*types, **attrs_of(op), **regions)
        for index, result in enumerate(_listed(results)):
            if isinstance(result, TensorType):
                _ir.query_set_shape(query, index, result.dtype, to_dims(result.shape))
            else:
                _ir.query_set_type(query, index, make_type(_ir.op_context(op), result))

    def lowering(self, builder: int, op: int) -> None:
        with callback_scope() as scope:
            Builder(scope, builder)._rewrite(self._functions["lowering"], op)

    def folder(self, builder: int, op: int) -> None:
        with callback_scope() as scope:
            Builder(scope, builder)._rewrite(self._functions["folder"], op)

    def gradient(self, builder: int, op: int, given: list[int]) -> list[int]:
        with callback_scope() as scope:
            b = Builder(scope, builder)
            point = b._point()
            of_results = [Value(scope, value) if value else None for value in given]
            found = _listed(self._functions["gradient"](b, Operation(scope, op), *of_results))
            count = len(_ir.op_operands(op))
            if len(found) != count:
                raise Error(f"its gradient rule gave {len(found)} values for {count} operands")
            b._verify()
            return b._visible(list(found), *point, "a gradient")

    def kernel(self, call: int, op: int) -> None:
        operands = [
            to_array(_ir.call_operand(call, index)) if value else None
            for index, value in enumerate(_ir.op_operands(op))
        ]
        with callback_scope() as scope:
            regions = {
                name: functools.partial(_run_region, scope, call, op, index)
                for index, name in enumerate(self._region_names)
            }
            arrays = _listed(self._functions["kernel"](*operands, **attrs_of(op), **regions))
        results = _ir.op_results(op)
        if len(arrays) != len(results):
            raise Error(f"its kernel gave {len(arrays)} results, not {len(results)}")
        makes_results = self._makes_results or not all(map(_tensor_type, results))
        store = _ir.call_set_result if makes_results else _ir.call_write_result
        for index, (array, result) in enumerate(zip(arrays, results)):
            store(call, index, _to_result(array, result))


def _contents(query: int, index: int, value: int, of: TensorType) -> npt.NDArray[Any] | None:
    if (variable := _ir.query_contents(query, index)) is not None:
        return to_array(variable)
    known = _ir.value_known(value)
    if not known or _UNKNOWN_ELEMENT in known:
        return None
    return np.array(known, NUMPY_DTYPES[of.dtype]).reshape(to_dims(of.shape))


def _run_region(
    scope: Scope, call: int, op: int, index: int, *arguments: npt.ArrayLike
) -> tuple[npt.NDArray[Any], ...]:
    scope.check("region")
    region = Operation(scope, op).regions[index]
    count = len(region.operations[-1].operands)
    variables = [to_variable(argument) for argument in arguments]
    return tuple(map(to_array, _ir.call_region(call, index, variables, count)))
