"""Verdicts for people: a table for the terminal, and a comment for a pull request."""

import re
from collections import Counter

from clperf.model.outputs import Checked
from clperf.model.results import marked
from clperf.model.units import duration
from clperf.model.verdicts import Finding, Verdict, VerdictFile
from clperf.reporters import terminal
from clperf.system.console import say

HEADINGS = [
    "verdict",
    "case",
    "device",
    ">baseline",
    ">now",
    ">ratio",
    ">95% interval",
    "method",
    "checked",
]


def _finding(verdict: Verdict) -> str:
    return f"known {verdict.verdict}" if verdict.known else verdict.verdict


def _cells(verdicts: list[Verdict]) -> list[list[str]]:
    several_devices = len({verdict.device for verdict in verdicts}) > 1
    any_oracle = any(verdict.checked is Checked.REFERENCE for verdict in verdicts)
    return [
        [
            _finding(v),
            v.case + marked(v.verified),
            v.device if several_devices else "",
            duration(v.baseline_ns),
            duration(v.time_ns),
            f"{v.ratio:.3f}" if v.ratio else "",
            "{:.3f}-{:.3f}".format(*v.interval) if v.interval else "",
            ("same code" if v.unchanged else v.method) if v.ratio else "",
            v.checked if any_oracle else "",
        ]
        for v in verdicts
    ]


def tally(verdicts: list[Verdict]) -> str:
    counts = Counter(map(_finding, sorted(verdicts, key=lambda verdict: verdict.severity)))
    unverified = sum(not verdict.verified for verdict in verdicts)
    parts = ", ".join(f"{count} {finding}" for finding, count in counts.items())
    by_reference = sum(verdict.checked is Checked.REFERENCE for verdict in verdicts)
    checks = {"checked against the reference": by_reference, "unverified": unverified}
    said = ", ".join(f"{count} {how}" for how, count in checks.items() if count)
    return f"{parts} ({said})" if said else parts


def _remarks(verdicts: list[Verdict]) -> list[tuple[str, str, str]]:
    """(Whom it is about, the message, a command). What several cases share is said once."""
    sharing: dict[tuple[str, str, str], list[str]] = {}
    for v in verdicts:
        if v.message or v.reproduce:
            sharing.setdefault((v.verdict, v.message, v.reproduce), []).append(v.case)
    return [
        (f"{finding}: {cases[0] if len(cases) == 1 else f'{len(cases)} cases'}", message, command)
        for (finding, message, command), cases in sharing.items()
    ]


def show(report: VerdictFile) -> None:
    terminal.table(HEADINGS, _cells(report.verdicts))
    for subject, message, command in _remarks(report.verdicts):
        say(f"{subject}: {message}" if message else subject)
        if command:
            say(f"  reproduce: {command}")
    for note in report.notes:
        say(f"note: {note}")
    say(tally(report.verdicts))


def _escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~&#@$])", r"\\\1", " ".join(text.split()))


def _table(verdicts: list[Verdict]) -> list[str]:
    rows = _cells(verdicts)
    used = [i for i in range(len(HEADINGS)) if any(row[i] for row in rows)]
    lines = [
        [HEADINGS[i].lstrip(">") for i in used],
        ["--:" if HEADINGS[i].startswith(">") else "---" for i in used],
        *([_escape(row[i]) for i in used] for row in rows),
    ]
    return [*(f"| {' | '.join(line)} |" for line in lines), ""]


def markdown(report: VerdictFile) -> str:
    """What passed is folded away."""
    passed = [v for v in report.verdicts if v.verdict is Finding.PASS]
    others = [v for v in report.verdicts if v.verdict is not Finding.PASS]
    lines = [f"### clperf: {tally(report.verdicts)}", "", *(_table(others) if others else [])]
    for subject, message, command in _remarks(report.verdicts):
        lines += [f"**{_escape(subject)}** {_escape(message)}".rstrip(), ""]
        lines += [*(f"    {line}" for line in command.splitlines()), ""] if command else []
    if passed:
        lines += [f"<details><summary>{len(passed)} pass</summary>", ""]
        lines += [*_table(passed), "</details>", ""]
    lines += [f"Note: {_escape(note)}\n" for note in report.notes]
    return "\n".join(lines)
