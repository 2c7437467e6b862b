"""Sends a report of verdicts to the terminal, and to the files that were asked for."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from clperf.model.verdicts import VerdictFile
from clperf.reporters import markdown, spelling, verdicts
from clperf.system import documents, files


@dataclass(frozen=True)
class ReportFiles:
    json: Path | None = None
    markdown: Path | None = None
    junit: Path | None = None
    summary: Path | None = None
    """A CI job's, to which the Markdown is added."""
    introduction: str = ""
    """Markdown that says what was compared."""
    verbose: bool = False
    """Whether the terminal lists every case."""


def _contents(
    report: VerdictFile, to: ReportFiles, project: Path
) -> Iterator[tuple[Path, str | bytes]]:
    if to.json:
        yield to.json, documents.dumps(spelling.in_full(report), keep_null=True)
    if not (to.markdown or to.junit or to.summary):
        return
    shared = spelling.for_others(report, project)
    if to.markdown:
        yield to.markdown, markdown.comment(shared, to.introduction)
    if to.junit:
        from clperf.reporters.junit import junit

        yield to.junit, junit(shared)
    if to.summary:
        yield to.summary, with_earlier_text(to.summary, markdown.comment(shared, to.introduction))


def with_earlier_text(summary: Path, text: str) -> str:
    earlier = files.read_text(summary, errors="replace") if summary.is_file() else ""
    return f"{earlier}\n{text}" if earlier else text


def publish(report: VerdictFile, to: ReportFiles, project: Path | None = None) -> None:
    """Does nothing if no verdict was reached. Files come first, since a terminal can block.

    Give `project` where whoever reads the output is not in the current folder, as under CTest.
    """
    if not report.verdicts:
        return
    outputs = list(_contents(report, to, project or Path.cwd()))
    # The stack runs backwards, and one step that fails does not stop the others.
    with ExitStack() as steps:
        for path, contents in reversed([each for each in outputs if files.is_stream(each[0])]):
            steps.callback(files.write_atomically, path, contents)
        shown = spelling.for_others(report, project) if project else spelling.for_here(report)
        steps.callback(verdicts.show, shown, to.verbose)
        for path, contents in (each for each in outputs if not files.is_stream(each[0])):
            steps.callback(files.write_atomically, path, contents)
