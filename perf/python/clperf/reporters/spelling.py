"""Puts a verdict's reason and its rerun into words, for whoever will read it."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from clperf.model.verdicts import Rerun, Verdict, VerdictFile
from clperf.reporters import advice, reproduce_lines


def _spelt(report: VerdictFile, line: Callable[[Rerun, str], str]) -> VerdictFile:
    def spelt(verdict: Verdict) -> Verdict:
        return replace(
            verdict,
            message="; ".join(filter(None, [verdict.message, advice.on(verdict)])),
            reproduce=line(verdict.rerun, verdict.device) if verdict.rerun else verdict.reproduce,
        )

    return replace(report, verdicts=list(map(spelt, report.verdicts)))


def in_full(report: VerdictFile) -> VerdictFile:
    return _spelt(report, reproduce_lines.in_full)


def for_here(report: VerdictFile) -> VerdictFile:
    return _spelt(report, reproduce_lines.for_here)


def for_others(report: VerdictFile, project: Path, night: Path | None = None) -> VerdictFile:
    return _spelt(report, functools.partial(reproduce_lines.for_others, project, night))
