#!/usr/bin/env python3
"""Measures what the edits of an edits.toml cost on a card, and how well the model tells that."""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FINE, SLOWER, WRONG, BROKEN = 0, 1, 3, 4  # clperf's exit codes
COSTLY, HARMLESS = 1.25, 1.03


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
    expected: str = ""
    estimated: float | None = None
    model_verdict: str = ""
    cause: str = ""

    @classmethod
    def of(cls, verdict: dict[str, Any]) -> Self:
        if not verdict.get("device_ratio") or not verdict["verified"]:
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
        if done.returncode not in (FINE, SLOWER, WRONG, BROKEN) or not report.exists():
            raise NotMeasuredError(done.stdout + done.stderr)
        return json.loads(report.read_text())


def card_and_driver(device: str) -> tuple[str, str]:
    """Before anything is measured, so that one card's file never gets another's times."""
    small = HERE / "kernels/mandelbrot.toml"
    found = clperf("run", small, "--sizes", "32", "--device", device)["device"]
    return found["name"], found["driver"]


def verdict_on(edit: Edit, *options: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        report = clperf("compare", "--trust-rules", *options, *edit.apply(Path(folder)))
    return next(dict(each) for each in report["verdicts"] if "/total=" not in each["case"])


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
            cost = results.edits[name] = Cost.of(verdict_on(edits[name], "--device", device))
        except NotMeasuredError as error:
            print(f"{name} was not measured: {error}", file=sys.stderr)
            failed = True
        else:
            results.save(path)
            print(f"{name}: {cost.ratio:.2f}, {cost.verdict}", flush=True)
    return 1 if failed else 0


def estimate(path: Path, only: list[str], corpus: Path) -> None:
    results = Results.load(path)
    for name, edit in load_edits(corpus).items():
        if name in (only or results.edits):
            found = verdict_on(edit, "--target", results.card)
            cost = results.edits[name] = replace(
                results.edits[name],
                expected=edit.expected,
                estimated=found.get("ratio") and round(found["ratio"], 4),
                model_verdict=found["verdict"] + (", failing" if found.get("missing") else ""),
                cause=next((cause["kind"] for cause in found["causes"]), ""),
            )
            results.save(path)
            print(
                name, cost.ratio, cost.estimated, cost.model_verdict, found["message"], flush=True
            )


def summary(costs: list[Cost]) -> list[str]:
    costly = [cost for cost in costs if cost.ratio >= COSTLY]
    harmless = [cost for cost in costs if 1 / HARMLESS <= cost.ratio <= HARMLESS]
    errors = [abs(math.log(c.estimated / c.ratio)) if c.estimated else math.inf for c in costly]

    def count(among: list[Cost], *verdicts: str) -> str:
        return f"{sum(cost.model_verdict in verdicts for cost in among)} of {len(among)}"

    return [
        str(len(costs)),
        count(costly, "slower"),
        count(costly, "faster"),
        count(harmless, "slower", "wrong", "broken", "inconclusive, failing"),
        f"{math.exp(statistics.median(errors)):.2f}",
        f"{sum(cost.cause == cost.expected for cost in costly)} of {len(costly)}",
    ]


def plot(sets: dict[str, Results], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 5.6), layout="constrained")
    axes, ends = figure.subplots(), [0.4, 400]
    axes.fill_between(ends, [n / 1.3 for n in ends], [n * 1.3 for n in ends], color="0.92")
    axes.plot(ends, ends, color="0.6", linewidth=1)
    for (name, results), marker in zip(sets.items(), "o^sD", strict=False):
        known = [(c.ratio, c.estimated) for c in results.edits.values() if c.estimated]
        label = f"{name.replace('-', ' ')}, {results.card}"
        axes.scatter([x for x, _ in known], [y for _, y in known], 22, marker=marker, label=label)
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100, 200]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_yticks(ticks, map(str, ticks))
    axes.set_xlabel("New time over old, measured on the card")
    axes.set_ylabel("Estimated without a GPU")
    axes.set_title("Edits to kernels; the band is 1.3 times either way")
    axes.legend(loc="upper left")
    figure.savefig(path, dpi=110)


def report(paths: list[Path], picture: Path | None) -> None:
    sets = {path.stem: Results.load(path) for path in paths}
    everything = [cost for results in sets.values() for cost in results.edits.values()]
    print(
        "| Set | Edits | Costly, `slower` | Costly, `faster` | Harmless, failing | Error | Cause |"
    )
    for name, results in sets.items():
        print("|", " | ".join([name, *summary([*results.edits.values()])]), "|")
    print("|", " | ".join(["all", *summary(everything)]), "|")
    if picture:
        plot(sets, picture)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ("measure", "estimate"):
        add = commands.add_parser(name).add_argument
        add("file", type=Path, help="the card's results, saved after each edit")
        add("--only", nargs="+", default=[], metavar="EDIT")
        add("--corpus", type=Path, default=HERE, help="a folder with edits.toml and kernels/")
        if name == "measure":
            add("--device", default="gpu")
    add = commands.add_parser("report").add_argument
    add("files", type=Path, nargs="+")
    add("--plot", type=Path, metavar="FILE")
    args = parser.parse_args()
    if args.command == "measure":
        return measure(args.file, args.device, args.only, args.corpus)
    if args.command == "estimate":
        estimate(args.file, args.only, args.corpus)
    else:
        report(args.files, args.plot)
    return 0


if __name__ == "__main__":
    sys.exit(main())
