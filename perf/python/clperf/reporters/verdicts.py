"""Verdicts for the terminal."""

from collections import Counter

from clperf.model.outputs import Checked
from clperf.model.results import marked
from clperf.model.verdicts import OTHER_TIMES, Finding, Verdict, VerdictFile
from clperf.reporters import terminal, wording
from clperf.system.console import say

# A run of so few cases shows them all.
FEW_CASES = 5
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


def _cells(verdicts: list[Verdict]) -> list[list[str]]:
    several_devices = len({verdict.device for verdict in verdicts}) > 1
    any_oracle = any(verdict.checked is Checked.REFERENCE for verdict in verdicts)
    return [
        [
            wording.finding(v),
            v.title + marked(v.verified),
            v.device if several_devices else "",
            *wording.figures(v),
            v.checked if any_oracle else "",
        ]
        for v in verdicts
    ]


def tally(verdicts: list[Verdict]) -> str:
    counts = Counter(map(wording.finding, sorted(verdicts, key=lambda verdict: verdict.severity)))
    unverified = sum(not verdict.verified for verdict in verdicts)
    parts = ", ".join(f"{count} {finding}" for finding, count in counts.items())
    by_reference = sum(verdict.checked is Checked.REFERENCE for verdict in verdicts)
    checks = {"checked against the reference": by_reference, "unverified": unverified}
    said = ", ".join(f"{count} {how}" for how, count in checks.items() if count)
    return f"{parts} ({said})" if said else parts


def _details(verdict: Verdict) -> tuple[str, ...]:
    causes = verdict.causes[: wording.MOST_CAUSES]
    diff = next((cause.detail for cause in causes if cause.detail), "")
    lines = [*(cause.line for cause in causes), *(f"  {line}" for line in diff.splitlines())]
    command = verdict.reproduce and f"reproduce: {verdict.reproduce}"
    return tuple(filter(None, [*lines, wording.of_copy(verdict), command]))


def _show_remarks(verdicts: list[Verdict]) -> None:
    """What several cases share is said once."""
    sharing: dict[tuple[str, str, tuple[str, ...]], list[str]] = {}
    for v in (v for v in verdicts if v.message or _details(v)):
        sharing.setdefault((v.verdict, v.message, _details(v)), []).append(v.title)
    for (finding, message, details), cases in sharing.items():
        subject = f"{finding}: {cases[0] if len(cases) == 1 else f'{len(cases)} cases'}"
        say(f"{subject}: {message}" if message else subject)
        for line in details:
            say(f"  {line}")


def _needs_attention(verdict: Verdict) -> bool:
    return bool(verdict.fails) or verdict.verdict not in (
        Finding.PASS,
        Finding.SKIPPED,
        Finding.NEW,
    )


def show(report: VerdictFile, verbose: bool = False) -> None:
    for path in report.rule_changes:
        say(f"note: the change edits {path}")
    whole = verbose or len(report.verdicts) <= FEW_CASES
    shown = [verdict for verdict in report.verdicts if whole or _needs_attention(verdict)]
    if shown:
        terminal.table(HEADINGS, _cells(shown))
    _show_remarks(report.verdicts)
    has_changed = any(v.verdict in OTHER_TIMES for v in shown)
    legend = wording.meaning_of_baseline(shown) if has_changed else ""
    for note in filter(None, [legend, *wording.caveats(report), *report.notes]):
        say(f"note: {note}")
    hint = "; --verbose lists every case" if len(shown) < len(report.verdicts) else ""
    say(tally(report.verdicts) + hint)
