"""Sends a report of verdicts to the terminal, and to the files that were asked for."""

from dataclasses import dataclass
from pathlib import Path

from clperf.gate.criteria import Criteria
from clperf.model.verdicts import VerdictFile
from clperf.reporters import verdicts
from clperf.system import documents, files


@dataclass(frozen=True)
class ReportFiles:
    json: Path | None = None
    markdown: Path | None = None
    junit: Path | None = None


def publish(report: VerdictFile, to: ReportFiles, criteria: Criteria) -> None:
    """Does nothing if no verdict was reached."""
    if not report.verdicts:
        return
    verdicts.show(report)
    if to.json:
        documents.save(report, to.json, keep_null=True)
    if to.markdown:
        files.write_atomically(to.markdown, verdicts.markdown(report))
    if to.junit:
        from clperf.reporters.junit import junit

        files.write_atomically(to.junit, junit(report, criteria))
