"""Verdicts as JUnit XML: one test case for each."""

from xml.etree import ElementTree

from clperf.model.verdicts import Finding, Verdict, VerdictFile
from clperf.reporters.wording import CHECKS, of_copy, ratio
from clperf.system.files import xml_text

UNDECIDED = (Finding.SKIPPED, Finding.NEW, Finding.INCONCLUSIVE)


def _tag(verdict: Verdict) -> str:
    if verdict.known:
        return "skipped"
    if verdict.fails:
        return "error" if verdict.verdict is Finding.BROKEN or verdict.missing else "failure"
    return "skipped" if verdict.verdict in UNDECIDED else "system-out"


def _explanation(verdict: Verdict) -> list[str]:
    causes = [text for cause in verdict.causes for text in (f"cause: {cause.line}", cause.detail)]
    checked = CHECKS[verdict.checked] if verdict.time_ns else ""
    return [*causes, verdict.message, of_copy(verdict), checked, verdict.reproduce]


def junit(report: VerdictFile) -> bytes:
    tags = [_tag(verdict) for verdict in report.verdicts]
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="clperf",
        tests=str(len(tags)),
        failures=str(tags.count("failure")),
        errors=str(tags.count("error")),
        skipped=str(tags.count("skipped")),
    )
    for verdict, tag in zip(report.verdicts, tags, strict=True):
        case = ElementTree.SubElement(
            suite,
            "testcase",
            classname=xml_text(verdict.device or "clperf"),
            name=xml_text(verdict.title),
            time=f"{verdict.seconds:.3f}",
        )
        headline = ": ".join(filter(None, [verdict.verdict, ratio(verdict, "x")]))
        detail = ElementTree.SubElement(case, tag)
        if tag != "system-out":
            detail.set("message", headline)
        detail.text = xml_text("\n".join(filter(None, [headline, *_explanation(verdict)])))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"
