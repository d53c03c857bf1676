"""Compares a set of C headers with those that were frozen as version 1."""

import re
from pathlib import Path

from running import tool

FROZEN = Path(__file__).parent / "v1"
HEADERS = sorted(path.relative_to(FROZEN) for path in FROZEN.rglob("*.h"))
INCLUDES = "".join(f'#include "{header}"\n' for header in HEADERS)
SOURCE = re.sub(
    r"/\*.*?\*/", "", "".join((FROZEN / header).read_text() for header in HEADERS), flags=re.DOTALL
)


def field_name(declaration):
    return (re.search(r"\(\*(\w+)\)", declaration) or re.search(r"(\w+)\s*$", declaration))[1]


STRUCTS = {
    name: [field_name(declaration) for declaration in body.split(";")[:-1]]
    for name, body in re.findall(r"struct (\w+) \{(.*?)\}", SOURCE, re.DOTALL)
}
GROWING = {name for name, fields in STRUCTS.items() if fields[0] == "struct_size"}
NUMBERS = re.findall(r"\b(OAR_\w+) = ", SOURCE) + re.findall(
    r'#define (OAR_(?!ABI_MINOR|PLUGIN_HEADER)\w+) [^"]', SOURCE
)
STRINGS = re.findall(r'#define (OAR_\w+) (".*")', SOURCE)


def layout_changes(include, folder):
    """The offsets, sizes and constants of version 1 that these headers do not keep."""
    facts = [f"offsetof({name}, {field})" for name, fields in STRUCTS.items() for field in fields]
    facts += [f"sizeof((({name}*)0)->{field})" for name in STRUCTS for field in STRUCTS[name]]
    facts += [f"sizeof({name})" for name in STRUCTS if name not in GROWING] + NUMBERS
    facts += [f"strcmp({name}, {value})" for name, value in STRINGS]
    lines = "".join(
        f'printf("{i} %lld\\n", (long long)({fact}));\n' for i, fact in enumerate(facts)
    )
    program = f"{INCLUDES}#include <stdio.h>\n#include <string.h>\nint main(void) {{\n{lines}}}\n"

    def values(headers):
        built = tool(
            "cc", "-xc", "-", "-I", headers, "-o", folder / "facts", input=program, status=(0, 1)
        )
        return built.stderr if built.returncode else tool(folder / "facts").stdout.splitlines()

    old, new = values(FROZEN), values(include)
    if isinstance(new, str):
        return [new]
    return [fact for fact, before, after in zip(facts, old, new, strict=True) if before != after]


def is_growth(change):
    """Whether a struct that starts with its size has only gained fields past its old end."""
    match = re.fullmatch(
        r"'struct (\w+)' changed:\s+type size changed from (\d+) to \d+ \(in bits\)\s+"
        r"\d+ data member insertions?:((?:\s+'.*', at offset \d+ \(in bits\))+)",
        change,
    )
    return (
        match is not None
        and match[1] in GROWING
        and all(int(offset) >= int(match[2]) for offset in re.findall(r"offset (\d+)", match[3]))
    )


def type_changes(include, folder):
    """What abidiff reports, but for growth.

    Its own rule for that, has_data_member_inserted_at, also hides a struct's other changes.
    """
    source = INCLUDES + "".join(f"void use_{name}({name}* unused) {{}}\n" for name in STRUCTS)
    source += "const oar_plugin* (*entry)(const oar_host*) = oar_plugin_query;\n"
    for name, headers in {"old.so": FROZEN, "new.so": include}.items():
        flags = ["-g", "-shared", "-fPIC", "-Werror", "-I", headers]
        tool("cc", "-xc", "-", *flags, "-o", folder / name, input=source)
    flags = ["--leaf-changes-only", "--no-show-locs", "--no-default-suppression"]
    report = tool("abidiff", *flags, "old.so", "new.so", cwd=folder, status=(0, 4, 12)).stdout
    changes = re.split(r"\n\n(?=\S)", report.strip())[1:]
    return [change for change in changes if not is_growth(change)]
