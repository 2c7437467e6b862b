#!/usr/bin/env python3
"""Counts the runs of a suite that fail although nothing has got slower.

It records the built-in workloads that are named, and then runs `check` on them again and again:
as they are, or with a comment added to every kernel, which sends each case through lockstep.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def clperf(*words: str | Path) -> int:
    command = [sys.executable, ROOT / "perf.py", *words]
    return subprocess.run(command, capture_output=True, check=False).returncode


def commented_kernels(folder: Path) -> Path:
    folder.mkdir()
    for path in (ROOT / "kernels").glob("*.cl"):
        (folder / path.name).write_text(path.read_text() + "// A comment.\n")
    return folder


def count(runs: int, words: list[str | Path], report: Path) -> str:
    """An interruption leaves the runs that have ended."""
    codes, findings, began = [], Counter[str](), time.monotonic()
    with contextlib.suppress(KeyboardInterrupt):
        for _ in range(runs):
            report.unlink(missing_ok=True)
            codes.append(clperf("check", *words, "--json", report))
            verdicts = json.loads(report.read_text())["verdicts"]
            findings.update(verdict["verdict"] for verdict in verdicts)
            for verdict in (each for each in verdicts if each["fails"]):
                print(f"{verdict['verdict']}: {verdict['case']}: {verdict['message']}", flush=True)
    failed, seconds = sum(map(bool, codes)), (time.monotonic() - began) / max(len(codes), 1)
    return f"{failed} of {len(codes)} runs failed, at {seconds:.0f} s a run; {dict(findings)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to clperf.")
    parser.add_argument("--unchanged", type=int, default=30, metavar="RUNS")
    parser.add_argument("--commented", type=int, default=30, metavar="RUNS")
    args, chosen = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        words: list[str | Path] = [*chosen, "--baselines", folder / "baselines"]
        if code := clperf("baseline", "record", *words):
            sys.exit(f"recording failed with exit code {code}")
        edit: list[str | Path] = ["--kernel-dir", commented_kernels(folder / "kernels")]
        for kind, more in (("unchanged", []), ("commented", edit)):
            if runs := vars(args)[kind]:
                print(f"{kind}: {count(runs, words + more, folder / 'report.json')}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
