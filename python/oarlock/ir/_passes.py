"""Passes that are defined in Python."""

import re
from collections.abc import Callable

from oarlock import _ir
from oarlock._error import Error
from oarlock.ir._builder import Builder, Rewrite
from oarlock.ir._operator import Operator
from oarlock.ir._registration import check_number, doc_of, register
from oarlock.ir._scope import callback_scope

# In the order of OAR_STAGE_, from 1.
_STAGES = ("source", "tensor", "backend", "final")
_RESERVED_NAMES = ("on", "off", "lower", "decompose")
_AFTER_OUR_PASSES = 1000


def _define(
    function: Callable[..., object],
    run: Callable[[Builder], None],
    name: str | None,
    stage: str,
    order: int,
    backend: str | None,
) -> str:
    chosen = name or function.__name__.replace("_", "-")
    if not re.fullmatch(r"\w[\w.-]*", chosen) or chosen in _RESERVED_NAMES:
        raise Error(f"{chosen!r} cannot name a pass")
    if stage not in _STAGES:
        raise Error(f"there is no stage {stage!r}; the stages are {', '.join(_STAGES)}")
    place = _STAGES.index(stage) + 1, check_number("a pass's order", order, -(2**31)), backend or ""

    def call(builder: int) -> None:
        with callback_scope() as scope:
            run(Builder(scope, builder))

    register(
        f"pass {chosen}",
        lambda registrar: _ir.add_pass(registrar, chosen, doc_of(function), *place, call),
    )
    return chosen


def program_pass(
    *,
    name: str | None = None,
    stage: str = "tensor",
    order: int = _AFTER_OUR_PASSES,
    backend: str | None = None,
) -> Callable[[Callable[[Builder], None]], str]:
    """Decorates `function(builder)`, which edits `builder.body`. Gives the pass's name.

    Args:
        name: By default the function's, with dashes for underscores.
        stage: "source" is before lowering. Then come "tensor", "backend" and "final".
        order: Within a stage, lower runs first. oarlock's `tensor` passes are at 100 to 900.
        backend: The pass runs whenever this backend is chosen. Otherwise only when it is asked for.
    """
    return lambda function: _define(function, function, name, stage, order, backend)


def pattern(
    *operators: str | Operator,
    name: str | None = None,
    stage: str = "tensor",
    order: int = _AFTER_OUR_PASSES,
    backend: str | None = None,
) -> Callable[[Rewrite], str]:
    """Decorates `function(builder, op)`, which gives what replaces `op`, or None.

    It becomes a pass that calls it on the operations of `operators`, or on all, until nothing
    changes. The rest is as with `program_pass`.
    """
    if not all(isinstance(operator, str | Operator) for operator in operators):
        raise Error('pattern takes operators, as in @pattern("tensor.mul") or @pattern()')
    return lambda function: _define(
        function, lambda b: b.apply_patterns(function, *operators), name, stage, order, backend
    )
