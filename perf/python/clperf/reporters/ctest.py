"""Verdicts as the tags that CTest picks out of a test's output."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from clperf.gate import run
from clperf.model.errors import ClperfError, Exit, NoDeviceError
from clperf.model.verdicts import Finding, Verdict, VerdictFile
from clperf.reporters import wording
from clperf.reporters.verdicts import tally
from clperf.system import documents, extras
from clperf.system.console import say

# CDash loses the whole Test.xml over one longer value.
LONGEST_VALUE = 255


def _measurement(name: str, value: float) -> str:
    # CTest drops a measurement that holds any of these.
    safe = re.sub(r'[<>&"]', "_", name)[-LONGEST_VALUE:]
    return f'<CTestMeasurement type="numeric/double" name="{safe}">{value:.6g}</CTestMeasurement>'


def tags(verdicts: list[Verdict], named: Sequence[str] = ()) -> Iterator[str]:
    """A line each. Measurements leave out what the test's name has: the workload, and the variant
    unless it is another than those `named`."""
    several_devices = len({verdict.device for verdict in verdicts}) > 1
    for verdict in verdicts:
        name = verdict.case.split("/", 1)[-1]
        variant, _, rest = name.partition("/")
        name = name if named and variant.lower() not in named else rest
        name += f" on {verdict.device}" if several_devices else ""
        if verdict.time_ns:
            yield _measurement(f"{name} time (ms)", verdict.time_ns / 1e6)
        if verdict.time_ns and verdict.bytes:
            yield _measurement(f"{name} bandwidth (GB/s)", verdict.bytes / verdict.time_ns)
        if verdict.ratio_of_code:
            yield _measurement(f"{name} ratio to baseline", verdict.ratio_of_code)
    details = wording.with_first_cause(tally(verdicts), verdicts, LONGEST_VALUE)
    yield f"<CTestDetails>{details}</CTestDetails>"


def image_tag(path: Path) -> str:
    tag = "CTestMeasurementFile"
    return f'<{tag} type="image/png" name="Against baseline">{path}</{tag}>'


def defused(verdict: Verdict) -> Verdict:
    """A message can quote a build log, and CTest must not take any of that for a tag."""

    def harmless(text: str) -> str:
        return re.sub(r"<(?=/?(CTest|Dart))", "< ", text)

    causes = [
        replace(c, message=harmless(c.message), detail=harmless(c.detail)) for c in verdict.causes
    ]
    return replace(verdict, message=harmless(verdict.message), causes=causes)


@contextmanager
def broken_until_told(folder: Path, test: str) -> Iterator[None]:
    """A test that is killed cannot speak for itself, so `summary` is told the worst beforehand."""

    def leave(why: str) -> None:
        verdict = Verdict(f"perf.{test}", Finding.BROKEN, message=why)
        documents.save(VerdictFile([verdict]), folder / f"{test}.json")

    leave("the test ended without a verdict; it may have been killed or have timed out")
    try:
        yield
    except NoDeviceError:
        (folder / f"{test}.json").unlink()
        raise
    except ClperfError as error:
        leave(str(error))
        raise


def _is_skipped(verdicts: list[Verdict]) -> bool:
    """A test with nothing to compare with is, so that a fresh checkout is neither red nor green."""
    return run.compared_nothing(verdicts) and not any(verdict.fails for verdict in verdicts)


def exit_code(verdicts: list[Verdict]) -> Exit:
    if _is_skipped(verdicts):
        say("nothing was compared: there is no baseline, so the cases were only run")
        return Exit.SKIPPED
    return run.exit_code(verdicts)


def tell_verdicts(report: VerdictFile, folder: Path, test: str, variants: Sequence[str]) -> None:
    """Prints a test's tags, and leaves its verdicts in `folder` for `summary`."""
    documents.save(report, folder / f"{test}.json")
    # The details would take the place of CTest's own word that the test was skipped.
    if _is_skipped(report.verdicts):
        return
    say("\n".join(tags(report.verdicts, variants)))
    if any(verdict.rerun for verdict in report.verdicts) and extras.has("matplotlib"):
        from clperf.reporters import baseline_plot

        # Only once the file is there: a tag that names a missing one spoils the whole Test.xml.
        baseline_plot.write(report.verdicts, folder / f"{test}.png")
        say(image_tag(folder / f"{test}.png"))
