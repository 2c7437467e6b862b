"""What several reports say in the same words."""

import math

from clperf.model.cards import ESTIMATED
from clperf.model.outputs import Checked
from clperf.model.units import amount_of_bytes, duration, significant
from clperf.model.verdicts import Finding, Method, Verdict, VerdictFile

MOST_CAUSES = 3
_SLOWED = (Finding.SLOWER, Finding.DRIFT)

CHECKS = {
    Checked.HOST: "checked against a result worked out on the host",
    Checked.REFERENCE: "checked against the old code's output",
    Checked.NONE: "unverified: its output was not checked",
}


def finding(verdict: Verdict) -> str:
    if verdict.missing:
        return f"{verdict.verdict} ({verdict.missing})"
    return f"known {verdict.verdict}" if verdict.known else verdict.verdict


def ratio(verdict: Verdict, unit: str = "") -> str:
    """The code's. The machine's is shown only where it matters, and is called that."""
    if verdict.ratio is None or (verdict.unchanged and verdict.verdict not in _SLOWED):
        return ""
    whose = "machine " if verdict.verdict is Finding.DRIFT else ""
    return f"{whose}{verdict.ratio:.3f}{unit}"


def _amount(value: float, unit: str) -> str:
    return amount_of_bytes(round(value)) if unit == "B" else f"{significant(value)} {unit}"


def figures(verdict: Verdict) -> list[str]:
    """The cells of a table: the two times, the ratio, its interval and the method."""
    interval = "{:.3f}-{:.3f}".format(*verdict.interval) if verdict.interval else ""
    if verdict.verdict is Finding.INCONCLUSIVE and verdict.interval and not verdict.missing:
        interval = f"at most {math.ceil(100 * (verdict.interval[1] - 1)):+}%"
    method = "same code" if verdict.unchanged else verdict.method
    shown = ratio(verdict)
    before, now = duration(verdict.baseline_ns), duration(verdict.time_ns)
    if verdict.values:
        before, now = ["", *(_amount(value, verdict.unit) for value in verdict.values)][-2:]
    return [
        before if shown or not verdict.ratio else "",
        now,
        shown,
        interval if shown else "",
        method if verdict.ratio else "",
    ]


def what_is_compared(found: str, method: str) -> str:
    """What a ratio sets against what."""
    if found == Finding.DRIFT:
        return "the old code's time in this run, against its own time on the day it was recorded"
    if method == Method.LOCKSTEP:
        return "the new code against the old, run in turns"
    return "the time now, against the time that was stored"


def caveats(report: VerdictFile) -> list[str]:
    """What its times are, where they are no card's own."""
    modelled = {v.device for v in report.verdicts if v.method is Method.MODEL}
    names = (report.devices[label].name.removesuffix(ESTIMATED) for label in sorted(modelled))
    return [
        f"the model's times are estimates for the {name}, and were not measured" for name in names
    ]


def meaning_of_baseline(verdicts: list[Verdict]) -> str:
    """A legend for the column of that name. Empty if it has no figure."""
    rerun = {
        v.method is Method.LOCKSTEP and v.code_ratio is None
        for v in verdicts
        if ratio(v) and v.method is not Method.MODEL
    }
    if rerun == {True}:
        return "baseline is the old code, run in turns with the new just now"
    if rerun == {False}:
        return "baseline is the time that was stored"
    both = "baseline is the stored time, but for a lockstep verdict on the code it is the old code"
    return f"{both}, run just now" if rerun else ""


def with_first_cause(tally: str, verdicts: list[Verdict], longest: int) -> str:
    """One line for a dashboard, with no character that CTest would take for markup."""
    worst = min(verdicts, key=lambda verdict: verdict.severity, default=None)
    if worst is None or not worst.causes:
        return tally
    plain = " ".join(worst.causes[0].line.split()).translate(str.maketrans("<>&", "___"))
    printable = "".join(letter if letter.isprintable() else "?" for letter in plain)
    return f"{tally}: {printable}".encode()[:longest].decode(errors="ignore")


def of_copy(verdict: Verdict) -> str:
    """Empty where the case moves too little for the limit to matter."""
    if not verdict.of_copy or max(verdict.of_copy) < 0.01:
        return ""
    was, now = ("under 1%" if share < 0.01 else f"{share:.0%}" for share in verdict.of_copy)
    return f"it runs at {now} of the device's copy bandwidth, was {was}"
