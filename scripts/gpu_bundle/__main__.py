"""Runs one stage of the GPU bundle. Exits with 1 if a check fails, or if none could run."""

import argparse
import json
import os
import sys
from pathlib import Path

from scripts.gpu_bundle.report import TEST_PLUGINS, Report

STAGES = ["operators", "corpus", "sharing", "sanitizer", "benchmark"]
NO_OPERATORS = b'%x = builtin.input {name = "x"} : f32[1]\nbuiltin.output(%x) {name = "y"}\n'


def main() -> int:
    parser = argparse.ArgumentParser("run", description=__doc__)
    parser.add_argument("stage", choices=STAGES)
    parser.add_argument("--device", default="cuda", help="cuda, cuda:1, emulated or emulated:1")
    parser.add_argument("--quick", action="store_true", help="small sizes, for the emulated device")
    parser.add_argument("--only", default="", metavar="TEXT", help="the checks whose names hold it")
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="also writes the results as JSON"
    )
    arguments = parser.parse_args()
    if sys.version_info[:2] != (3, 12):
        parser.error("the bundle is built for Python 3.12; set PYTHON to such an interpreter")
    if arguments.device.startswith("emulated"):
        os.environ["OARLOCK_PLUGIN_PATH"] = str(TEST_PLUGINS / "emulated.so")

    import oarlock
    from scripts.gpu_bundle import models, operators, sharing

    try:
        # Also keeps the device open from one check to the next.
        session = oarlock.Session(NO_OPERATORS, arguments.device)
    except oarlock.Error as error:
        print(f"run: {error}", file=sys.stderr)
        return 1
    print(f"{arguments.stage} on {session.target.device_name}")
    report = Report(arguments.device, arguments.quick, arguments.only)
    stages = [
        operators.operators,
        models.corpus,
        sharing.sharing,
        operators.sanitizer,
        models.benchmark,
    ]
    {stage.__name__: stage for stage in stages}[arguments.stage](report)

    passed, failed, not_run = map(report.count, ("passed", "FAILED", "not run"))
    print(f"{passed} passed, {failed} failed, {not_run} not run")
    if arguments.output:
        results = {"device": session.target.device_name, "checks": report.checks}
        arguments.output.write_text(json.dumps(results, indent=1) + "\n")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
