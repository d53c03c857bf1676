"""The `oarlock` command: hands over to the native program, with the entry points' plugins."""

import os
import signal
import sys

from oarlock import _core
from oarlock._entry_points import plugin_paths

_PROGRAM = os.path.join(os.path.dirname(__file__), "bin/oarlock")
# These read no model, and look for the install around their executable.
_NATIVE_COMMANDS = ("conform", "exec", "new", "paths")


def _run_in_this_process(arguments: list[str]) -> int:
    import ctypes

    prefix = os.path.dirname(os.path.dirname(os.path.realpath(_PROGRAM)))
    library = ctypes.CDLL(os.path.join(prefix, "lib/liboarlock_command.so"))
    argv = (ctypes.c_char_p * (len(arguments) + 1))(*map(os.fsencode, arguments))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(library.oarlock_command(len(arguments), argv))


def main() -> None:
    paths = [os.environ.get("OARLOCK_PLUGIN_PATH", ""), *plugin_paths()]
    os.environ["OARLOCK_PLUGIN_PATH"] = os.pathsep.join(filter(None, paths))
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    arguments = ["oarlock", *sys.argv[1:]]
    if "oarlock.ir" in sys.modules and set(sys.argv[1:2]).isdisjoint(_NATIVE_COMMANDS):
        # An entry point has defined a dialect or a pass here, which another process would lack.
        for path in paths[1:]:
            _core.load_plugins(path)
        sys.exit(_run_in_this_process(arguments))
    os.execv(_PROGRAM, arguments)


if __name__ == "__main__":
    main()
