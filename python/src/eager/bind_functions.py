"""Writes the table of Python's tensor functions from their declarations in C++.

python bind_functions.py functions.hpp functions.cpp
"""

import json
import re
import sys
from pathlib import Path
from typing import NamedTuple

PYTHON_SPELLINGS = {
    "{}": "None",
    "{1}": "[1]",
    "true": "True",
    "false": "False",
    "DType::kI64": "'int64'",
}
VARIADIC = "VariadicTensors"


class Parameter(NamedTuple):
    type: str
    name: str
    default: str | None

    def in_python(self) -> str:
        if self.type == VARIADIC:
            return f"*{self.name}"
        if self.default is None:
            return self.name
        return f"{self.name}={PYTHON_SPELLINGS.get(self.default, self.default)}"

    def reading(self, index: int) -> str:
        method = {None: "read_required", "{}": "read_unless_none"}.get(self.default, "read")
        if self.type == VARIADIC:
            method = "read_rest"
        return f"{self.type} p{index} = {self.default or '{}'}; given.{method}({index}, p{index});"


def parse_parameter(text: str) -> Parameter:
    found = re.fullmatch(r"(?:const )?([\w:<>]+)&? (\w+)(?: = (.+))?", text.strip())
    if not found:
        raise ValueError(f"cannot read the parameter {text!r}")
    return Parameter(found[1], found[2], found[3])


def binding(name: str, parameters: list[Parameter], doc: str) -> str:
    signature = ", ".join(parameter.in_python() for parameter in parameters)
    names = ", ".join(f'"{p.name}"' for p in parameters if p.type != VARIADIC)
    is_variadic = str(parameters[-1].type == VARIADIC).lower()
    readings = "\n      ".join(p.reading(index) for index, p in enumerate(parameters))
    arguments = ", ".join(f"p{index}" for index in range(len(parameters)))
    docstring = json.dumps(f"{name}({signature})\n--\n\n{doc}")
    return f"""  {{"{name}", as_method([](PyObject*, PyObject* const* values, Py_ssize_t count,
                           PyObject* keywords) {{
    static constexpr Signature kSignature{{"{name}", {{{names}}}, {is_variadic}}};
    return invoke(kSignature, values, count, keywords, [](Arguments& given) {{
      {readings}
      return given.result_of([&] {{ return oarlock::{name}({arguments}); }});
    }});
  }}), METH_FASTCALL | METH_KEYWORDS, {docstring}}},
"""


def bindings(header: str) -> str:
    entries, doc = [], ""
    pattern = r"((?:^//[^\n]*\n)*)^OARLOCK_API [^(]*?(\w+)\((.*?)\);"
    for comment, name, listed in re.findall(pattern, header, re.MULTILINE | re.DOTALL):
        doc = " ".join(line.removeprefix("// ") for line in comment.splitlines()) or doc
        parameters = [parse_parameter(text) for text in " ".join(listed.split()).split(",")]
        entries.append(binding(name, parameters, doc))
    return (
        '#include "arguments.hpp"\n#include "oarlock/functions.hpp"\n\n'
        f"PyMethodDef oarlock::python::functions[] = {{\n{''.join(entries)}  {{}}}};\n"
    )


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(bindings(Path(sys.argv[1]).read_text()))
