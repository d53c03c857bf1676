"""Runs the fuzzers of build/address. Each keeps its corpus and findings in build/fuzz/TARGET."""

import argparse
import hashlib
import json
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TREE = ROOT / "build/address"
TARGETS = sorted(source.stem for source in HERE.glob("targets/*.py"))
FLAGS = [
    "-max_len=32768",
    "-mutate_depth=3",
    "-entropic=0",  # With this many features, its bookkeeping takes longer than the inputs do.
    "-rss_limit_mb=2048",
    "-timeout=300",  # For a deadlock. The harness itself ends an input that keeps computing.
    "-report_slow_units=300",
    "-print_final_stats=1",
    "-print_funcs=0",
]


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Target:
    def __init__(self, name, folder):
        self.name = name
        self.folder = folder / name
        self.seeds, self.corpus, self.found, self.snapshot = (
            self.folder / part for part in ("seeds", "corpus", "findings", "snapshot")
        )
        self.program = self.snapshot / "tests/fuzz" / name
        # Without a C++ file, the script of the seeds is also the fuzzer.
        self.is_python = not (HERE / f"targets/{name}.cpp").exists()
        script = [sys.executable, HERE / f"targets/{name}.py"]
        self.command = script if self.is_python else [self.program]
        self.log = self.folder / "log.txt"
        self.totals_file = self.folder / "totals.json"
        self.totals = {"seconds": 0, "runs": 0, "clean_seconds": 0, "clean_runs": 0}
        if self.totals_file.exists():
            self.totals = json.loads(self.totals_file.read_text())
        self.corpus.mkdir(parents=True, exist_ok=True)
        self.found.mkdir(exist_ok=True)

    def make_seeds(self):
        script = HERE / f"targets/{self.name}.py"
        made_by = self.folder / "seeds.py"
        if made_by.exists() and made_by.read_bytes() == script.read_bytes():
            return
        shutil.rmtree(self.seeds, ignore_errors=True)
        self.seeds.mkdir()
        for seed in runpy.run_path(script)["seeds"]():
            (self.seeds / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
        shutil.copy(script, made_by)

    def take_snapshot(self):
        """Lets the tree be rebuilt during a long run."""
        shutil.rmtree(self.snapshot, ignore_errors=True)
        self.program.parent.mkdir(parents=True)
        if self.is_python:
            return
        shutil.copytree(TREE / "lib", self.snapshot / "lib", symlinks=True)
        shutil.copy(TREE / "tests/fuzz" / self.name, self.program)

    def start(self, log, *arguments, **variables):
        with log.open("w") as output:
            return subprocess.Popen(
                [*self.command, *FLAGS, f"-artifact_prefix={self.found}/", *arguments],
                stdout=output,
                stderr=output,
                env={**os.environ, "TMPDIR": str(self.snapshot), **variables},
            )

    def findings(self):
        return sorted(path for path in self.found.iterdir() if path.suffix != ".txt")

    def retry_findings(self):
        """Those that are mended join the corpus."""
        for finding in self.findings():
            report = finding.with_suffix(".txt")
            if self.start(report, finding).wait() == 0:
                finding.rename(self.corpus / hashlib.sha1(finding.read_bytes()).hexdigest())
                report.unlink()

    def read_log(self):
        return self.log.read_text(errors="replace")

    def fuzz(self, seconds):
        """Counts processor time, from when the seeds and the corpus have been replayed."""
        process = self.start(
            self.log, self.corpus, self.seeds, OARLOCK_FUZZ_FINDINGS=str(self.found)
        )
        began, spent = None, 0
        try:
            while process.poll() is None:
                if began is not None:
                    spent = cpu_seconds(process.pid) - began
                    if spent >= seconds:
                        process.send_signal(signal.SIGUSR1)  # Ends it after the current input.
                elif "INITED" in self.read_log():
                    began = cpu_seconds(process.pid)
                time.sleep(0.2)
        finally:
            process.kill()
            self.count(spent)
        if process.returncode != 0:
            self.note_crash()

    def count(self, seconds):
        steps = [int(step) for step in re.findall(r"^#(\d+)\t", self.read_log(), re.MULTILINE)]
        steps += map(int, re.findall(r"number_of_executed_units: (\d+)", self.read_log()))
        replayed = re.search(r"#(\d+)\tINITED", self.read_log())
        runs = max(steps) - int(replayed[1]) if replayed else 0
        for name, amount in ("seconds", round(seconds)), ("runs", runs):
            self.totals[name] += amount
            clean = f"clean_{name}"
            self.totals[clean] = 0 if self.findings() else self.totals[clean] + amount
        self.totals_file.write_text(json.dumps(self.totals))

    def note_crash(self):
        log = self.read_log()
        if written := re.search(r"Test unit written to (.*)", log):
            Path(f"{written[1]}.txt").write_text(log[max(log.rfind("\n#"), 0) :])
        elif "run interrupted" not in log:
            raise RuntimeError(f"the fuzzer failed without an input to blame: see {self.log}")

    def summary(self):
        totals = self.totals
        lines = [
            f"{self.name}: {totals['runs']:,} runs in {totals['seconds'] / 60:.1f} CPU minutes; "
            f"{totals['clean_runs']:,} in {totals['clean_seconds'] / 60:.1f} since the last finding"
        ]
        for finding in self.findings():
            report = finding.with_suffix(".txt").read_text(errors="replace")
            cause = re.search(r"ERROR: (.*)", report)
            lines.append(f"  {finding}: {(cause[1] if cause else report.strip())[:300]}")
        return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--minutes", type=float, default=1, help="of CPU time for each target")
    parser.add_argument("--resume", action="store_true", help="count those since its last finding")
    parser.add_argument("--retry", action="store_true", help="only run the findings again")
    parser.add_argument("--jobs", type=int, default=1, help="how many targets run at once")
    parser.add_argument("--folder", type=Path, default=ROOT / "build/fuzz")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)}; there are {', '.join(TARGETS)}")

    sys.path.append(str(ROOT / "tests"))
    targets = [Target(name, options.folder.resolve()) for name in options.targets or TARGETS]
    for target in targets:
        target.make_seeds()
        target.take_snapshot()

    def work(target):
        target.retry_findings()
        seconds = 60 * options.minutes - options.resume * target.totals["clean_seconds"]
        if not options.retry and (seconds > 0 or not options.resume):
            target.fuzz(seconds)
        shutil.rmtree(target.snapshot)
        print(target.summary(), flush=True)

    pool = ThreadPoolExecutor(options.jobs)
    try:
        list(pool.map(work, targets))
    finally:
        pool.shutdown(cancel_futures=True)
    return any(target.findings() for target in targets)


if __name__ == "__main__":
    sys.exit(main())
