"""Verdicts as a comment on a pull request: what changed comes first, and the rest is folded.

Names come from the change under test, so none of them may become markup, a link or a mention.
"""

import re
from collections.abc import Iterable

from clperf.model.results import marked
from clperf.model.verdicts import Finding, Verdict, VerdictFile
from clperf.reporters import wording
from clperf.reporters.verdicts import tally
from clperf.reporters.wording import MOST_CAUSES, meaning_of_baseline, of_copy
from clperf.system import files

# GitHub refuses a comment of over 65,536 characters. The rest is room for what says so.
LARGEST = 64_000
LONGEST_NAME, LONGEST_MESSAGE, MOST_DETAIL_LINES = 300, 1500, 30
CHANGED = (Finding.WRONG, Finding.BROKEN, Finding.SLOWER, Finding.DRIFT, Finding.FASTER)
COLUMNS = {"verdict": "---", "case": "---", "device": "---", "baseline": "--:", "now": "--:"}
COLUMNS |= {"ratio": "--:", "95% interval": "--:", "method": "---", "checked": "---"}
# GitHub and GitLab make links, mentions and pictures of such words, whatever is escaped in them.
_LIVELY = re.compile(r"@|://|www\.|[#!%&~$]\d|:\w+:|GH-\d|^/", re.IGNORECASE)


def _plain(text: str, longest: int) -> str:
    text = files.xml_text(text)
    return text if len(text) <= longest else text[:longest] + "..."


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    text = _plain(" ".join(text.split()), LONGEST_NAME)
    fence, gap = _fence(text, 1), " " if "`" in text else ""
    return f"{fence}{gap}{text}{gap}{fence}" if text else ""


def prose(text: str) -> str:
    words = _plain(" ".join(text.split()), LONGEST_MESSAGE).split()
    escaped = (
        code(w) if _LIVELY.search(w) else re.sub(r"([\\`*_\[\]<>|~&#$])", r"\\\1", w) for w in words
    )
    return " ".join(escaped)


def _block(text: str, language: str) -> str:
    lines = _plain(text, 2 * LONGEST_MESSAGE).splitlines()
    text = "\n".join(
        lines[:MOST_DETAIL_LINES] + (["..."] if len(lines) > MOST_DETAIL_LINES else [])
    )
    return f"{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}"


def _table(verdicts: list[Verdict], several_devices: bool) -> tuple[str, list[str]]:
    """Its head, and its rows."""
    rows = [
        [
            wording.finding(v),
            code(v.title) + marked(v.verified),
            code(v.device) if several_devices else "",
            *wording.figures(v),
            v.checked if v.time_ns else "",
        ]
        for v in verdicts
    ]
    used = [i for i in range(len(COLUMNS)) if any(row[i] for row in rows)]
    lines = [
        "| " + " | ".join(row[i].replace("|", r"\|") for i in used) + " |\n"
        for row in [list(COLUMNS), list(COLUMNS.values()), *rows]
    ]
    return "".join(lines[:2]), lines[2:]


def _explanation(verdicts: list[Verdict]) -> str:
    """Of verdicts that have the same to say."""
    first = verdicts[0]
    subject = code(first.title) if len(verdicts) == 1 else f"{len(verdicts)} cases"
    ratio = f" {first.ratio:.2f}x" if wording.ratio(first) and len(verdicts) == 1 else ""
    parts = [f"**{wording.finding(first)}{ratio}** {subject}"]
    causes = first.causes[:MOST_CAUSES]
    parts += ["\n".join(f"- Cause: {prose(cause.line)}" for cause in causes)]
    parts += [_block(cause.detail, "diff") for cause in causes if cause.detail]
    parts += [f"> {prose(text)}" for text in (first.message, of_copy(first)) if text]
    if first.reproduce:
        parts.append(_block(first.reproduce, "sh"))
    return "\n\n".join(filter(None, parts)) + "\n\n"


def _explanations(verdicts: list[Verdict]) -> list[str]:
    sharing: dict[tuple[object, ...], list[Verdict]] = {}
    for v in verdicts:
        if v.message or v.reproduce or v.causes:
            sharing.setdefault(
                (wording.finding(v), v.message, v.reproduce, of_copy(v), *v.causes), []
            ).append(v)
    return list(map(_explanation, sharing.values()))


class _Page:
    def __init__(self) -> None:
        self.text = ""
        self._room = LARGEST

    def add(self, text: str) -> None:
        self.text += text
        self._room -= len(text.encode())

    def add_some(self, items: Iterable[str], share: float, kind: str) -> None:
        """As many as fit into that share of the room that is left."""
        waiting, floor = list(items), self._room * (1 - share)
        for count, item in enumerate(waiting):
            if self._room - len(item.encode()) < floor:
                self.add(f"\n{len(waiting) - count} more {kind} are in the job's log.\n\n")
                return
            self.add(item)

    def add_table(self, verdicts: list[Verdict], several_devices: bool, share: float) -> None:
        head, rows = _table(verdicts, several_devices)
        self.add(head)
        self.add_some(rows, share, "cases")
        self.add("\n")


def _of_cpus(report: VerdictFile) -> list[str]:
    on_cpu = {label for label, device in report.devices.items() if device.type == "cpu"}
    if not any(v.ratio and v.device in on_cpu for v in report.verdicts):
        return []
    return [
        "a CPU's verdict holds for CPUs only; for kernels that are meant for a GPU, set a target"
    ]


def comment(report: VerdictFile, introduction: str = "") -> str:
    verdicts, page = sorted(report.verdicts, key=lambda verdict: verdict.severity), _Page()
    several = len({verdict.device for verdict in verdicts}) > 1
    changed, rest = list[Verdict](), list[Verdict]()
    for v in verdicts:
        (changed if v.fails or (v.verdict in CHANGED and not v.known) else rest).append(v)
    page.add(f"### clperf: {tally(verdicts)}\n\n")
    if introduction:
        page.add(f"{introduction}\n\n")
    for caveat in [*wording.caveats(report), *_of_cpus(report)]:
        page.add(f"**Note:** {prose(caveat)}.\n\n")
    edits = (
        f"**This change edits** {code(path)}\n\n{_block(diff, 'diff')}\n\n"
        for path, diff in report.rule_changes.items()
    )
    page.add_some(edits, 0.2, "edits of rules and manifests")
    if changed:
        page.add_table(changed, several, 0.3)
        if legend := meaning_of_baseline(changed):
            page.add(f"<sub>The {legend}.</sub>\n\n")
        page.add_some(_explanations(changed), 0.8, "explanations")
    page.add_some((f"Note: {prose(note)}\n\n" for note in report.notes), 0.3, "notes")
    if rest:
        page.add(f"<details><summary>{tally(rest)}</summary>\n\n")
        page.add_table(rest, several, 0.8)
        page.add_some(_explanations(rest), 1, "explanations")
        page.add("</details>\n")
    return page.text


def failure(message: str, introduction: str = "") -> str:
    """Stands in for a comment when nothing could be judged, so that an old one is not left up."""
    parts = ["### clperf: nothing was compared", introduction, _block(message, "")]
    return "\n\n".join(filter(None, parts)) + "\n"
