"""Programs as graphs, and dialects, patterns, passes and kernels that are written in Python.

`Program.body` reads a program and `Program.edit` changes it. docs/researchers.md is the guide.
"""

from oarlock.ir._builder import Builder
from oarlock.ir._dialect import Dialect
from oarlock.ir._graph import Block, Operation, Value
from oarlock.ir._interfaces import find_interface, interface
from oarlock.ir._operator import Operator
from oarlock.ir._passes import pattern, program_pass
from oarlock.ir._types import Array, DialectAttribute, DialectType, ListType, TensorType, Type

__all__ = [
    "Array",
    "Block",
    "Builder",
    "Dialect",
    "DialectAttribute",
    "DialectType",
    "ListType",
    "Operation",
    "Operator",
    "TensorType",
    "Type",
    "Value",
    "find_interface",
    "interface",
    "pattern",
    "program_pass",
]
