"""Starting the command and other interpreters, and small programs for them to run."""

import json
import os
import subprocess
import sys
import textwrap

from project import BUILD, COMMAND, DIGITS, ROOT
from support.sanitizer import DETECT_LEAKS, WITHOUT_SANITIZER

PROBE_PLUGIN = BUILD / "tests/probe/probe.so"
DIGITS_MODEL = DIGITS / "model"
DIGITS_SAMPLE = DIGITS / "sample.npy"

COUNT_THREADS = """
%x = builtin.input {name = "x"} : f32[?]
%n = probe.count_threads(%x)
builtin.output(%n) {name = "threads"}
"""

# Counts up to its input, which can take for ever.
COUNT_UP = """
%limit = builtin.input {name = "limit"} : i64[]
%zero = builtin.constant [0] : i64[]
%one = builtin.constant [1] : i64[]
%start = tensor.less(%zero, %limit)
%count = tensor.while(%start, %zero) region(%i: i64[]) {
  %next = tensor.add(%i, %one)
  %more = tensor.less(%next, %limit)
  builtin.yield(%more, %next)
} : i64[]
builtin.output(%count) {name = "count"}
"""


def identity(type_text):
    return f'%x = builtin.input {{name = "x"}} : {type_text}\nbuiltin.output(%x) {{name = "y"}}\n'


def run_process(*command, status=0, env=None, timeout=600, **options):
    if str(command[0]).startswith(str(ROOT / "build/envs")):
        env = WITHOUT_SANITIZER | (env or {})  # Paddle aborts under ASan.
    result = subprocess.run(
        list(map(str, command)),
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        capture_output=True,
        errors="backslashreplace",
        timeout=timeout,
        **options,
    )
    assert result.returncode in (status if isinstance(status, tuple) else [status]), (
        result.stdout + result.stderr
    )
    return result


def tool(*command, env=None, **options):
    """A compiler or another's program, which a preloaded sanitizer would only slow down."""
    return run_process(*command, env=WITHOUT_SANITIZER | (env or {}), **options)


def command(*arguments, env=None, **options):
    leaks = {} if "exec" in arguments[:1] else DETECT_LEAKS
    return run_process(COMMAND, *arguments, env=leaks | (env or {}), **options)


def command_json(*arguments, **options):
    return json.loads(command(*arguments, "--json", **options).stdout)


def python(code, *arguments, **options):
    return run_process(sys.executable, "-c", textwrap.dedent(code), *arguments, **options)
