"""The `oarlock` command: hands over to the native program, with the entry points' plugins."""

import os
import signal
import sys

from oarlock._entry_points import plugin_paths


def main() -> None:
    paths = [os.environ.get("OARLOCK_PLUGIN_PATH", ""), *plugin_paths()]
    os.environ["OARLOCK_PLUGIN_PATH"] = os.pathsep.join(filter(None, paths))
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "bin/oarlock"), ["oarlock", *sys.argv[1:]])


if __name__ == "__main__":
    main()
