#!/usr/bin/env python3
"""Measures what the edits of edits.toml cost on a card, or shows how two cards agree."""

import argparse
import json
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FINE, SLOWER = 0, 1  # clperf's exit codes


@dataclass(frozen=True)
class Edit:
    kernel: str
    expected: str
    old: str | list[str]
    new: str | list[str]
    corpus: Path

    def apply(self, folder: Path) -> tuple[Path, Path]:
        """Returns the old and the new manifest. In one folder, their inputs are made only once."""
        before = [
            (self.corpus / f"kernels/{self.kernel}.{kind}").read_text() for kind in ("cl", "toml")
        ]
        after = before
        olds, news = ([each] if isinstance(each, str) else each for each in (self.old, self.new))
        for old, new in zip(olds, news, strict=True):
            if (count := sum(text.count(old) for text in before)) != 1:
                raise ValueError(f"{self.kernel} has {old!r} {count} times; it must be once")
            after = [text.replace(old, new) for text in after]
        for side, (source, manifest) in (("old", before), ("new", after)):
            manifest = manifest.replace(f'"{self.kernel}.cl"', f'"{side}.cl"')
            (folder / f"{side}.cl").write_text(source)
            (folder / f"{side}.toml").write_text(f'name = "{self.kernel}"\n{manifest}')
        return folder / "old.toml", folder / "new.toml"


@dataclass(frozen=True)
class Cost:
    """By the device's clock. As in `compare`, the old time is the new one over the ratio.

    Where `compare` judged by the host's clock, it gives only the ratio of the device's times. The
    times and the interval are then None.
    """

    old_us: float | None
    new_us: float | None
    ratio: float
    interval: list[float] | None
    verdict: str

    @classmethod
    def of(cls, verdict: dict[str, Any]) -> Self:
        if not verdict["device_ratio"] or not verdict["verified"]:
            raise NotMeasuredError(f"no device time with a checked answer: {verdict}")
        if verdict["clock"] != "device":
            return cls(None, None, round(verdict["device_ratio"], 4), None, verdict["verdict"])
        return cls(
            old_us=round(verdict["baseline_ns"] / 1000, 1),
            new_us=round(verdict["time_ns"] / 1000, 1),
            ratio=round(verdict["ratio"], 4),
            interval=[round(bound, 4) for bound in verdict["interval"]],
            verdict=verdict["verdict"],
        )


@dataclass(frozen=True)
class Results:
    card: str
    driver: str
    edits: dict[str, Cost]

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = json.loads(path.read_text())
        costs = {name: Cost(**cost) for name, cost in stored["edits"].items()}
        return cls(stored["card"], stored["driver"], costs)

    def save(self, path: Path) -> None:
        """One line an edit. The file is replaced in one step, since a run may be killed."""
        rows = (f'  "{name}": {json.dumps(asdict(c))}' for name, c in sorted(self.edits.items()))
        head = f'"card": {json.dumps(self.card)}, "driver": {json.dumps(self.driver)}'
        draft = path.with_suffix(".tmp")
        draft.write_text("{" + head + ', "edits": {\n' + ",\n".join(rows) + "\n}}\n")
        draft.replace(path)


class NotMeasuredError(Exception):
    pass


def load_edits(corpus: Path = HERE) -> dict[str, Edit]:
    tables = tomllib.loads((corpus / "edits.toml").read_text())
    return {name: Edit(**table, corpus=corpus) for name, table in tables.items()}


def clperf(*words: str | Path) -> Any:
    """Runs a command, and returns its JSON."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        command = [sys.executable, ROOT / "perf.py", *words, "--json", report]
        done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)
        if done.returncode not in (FINE, SLOWER) or not report.exists():
            raise NotMeasuredError(done.stdout + done.stderr)
        return json.loads(report.read_text())


def card_and_driver(device: str) -> tuple[str, str]:
    """Before anything is measured, so that one card's file never gets another's times."""
    small = HERE / "kernels/mandelbrot.toml"
    found = clperf("run", small, "--sizes", "32", "--device", device)["device"]
    return found["name"], found["driver"]


def cost_of(edit: Edit, device: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        words = ["compare", "--trust-rules", "--device", device]
        (verdict,) = clperf(*words, *edit.apply(Path(folder)))["verdicts"]
    return Cost.of(verdict)


def measure(path: Path, device: str, only: list[str], corpus: Path) -> int:
    edits = load_edits(corpus)
    if unknown := set(only) - edits.keys():
        sys.exit(f"edits.toml has no {', '.join(sorted(unknown))}")
    card, driver = card_and_driver(device)
    results = Results.load(path) if path.exists() else Results(card, driver, {})
    if (results.card, results.driver) != (card, driver):
        sys.exit(
            f"{path} is for {results.card}, driver {results.driver}; "
            f"give another file for {card}, driver {driver}"
        )
    failed = False
    for name in only or [name for name in edits if name not in results.edits]:
        try:
            cost = results.edits[name] = cost_of(edits[name], device)
        except NotMeasuredError as error:
            print(f"{name} was not measured: {error}", file=sys.stderr)
            failed = True
        else:
            results.save(path)
            print(f"{name}: {cost.ratio:.2f}, {cost.verdict}", flush=True)
    return 1 if failed else 0


def print_agreement(a: Results, b: Results) -> None:
    pairs = {name: (cost, b.edits[name]) for name, cost in a.edits.items() if name in b.edits}
    print(f"| Edit | {a.card} | {b.card} |\n|---|---|---|")
    for name, costs in pairs.items():
        print(f"| {name} |", *(f"{cost.ratio:.2f} `{cost.verdict}` |" for cost in costs))
    same = sum(one.verdict == other.verdict for one, other in pairs.values())
    print(f"\nThe verdicts agree on {same} of the {len(pairs)} edits that both files have.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    measuring = commands.add_parser("measure")
    measuring.add_argument("file", type=Path, help="the card's results, saved after each edit")
    measuring.add_argument("--device", default="gpu")
    measuring.add_argument("--only", nargs="+", default=[], help="default: what the file lacks")
    measuring.add_argument("--corpus", type=Path, default=HERE, help="a folder with edits.toml")
    commands.add_parser("agree").add_argument("files", type=Path, nargs=2)
    args = parser.parse_args()
    if args.command == "measure":
        return measure(args.file, args.device, args.only, args.corpus)
    print_agreement(*map(Results.load, args.files))
    return 0


if __name__ == "__main__":
    sys.exit(main())
