"""Verdicts for other people: Markdown, JUnit, a dashboard's details, and their reproduce lines."""

import os
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from clperf.model.causes import Cause, Kind
from clperf.model.outputs import Checked
from clperf.model.verdicts import Finding, Method, Verdict, VerdictFile
from clperf.reporters import junit, markdown, wording
from support import fake_build, perf, run

LAUNCHES = Cause(Kind.LAUNCHES, "blur", "blur is launched 40 times, was 10", 10, 40, 0.93)
PASSED = Verdict("a/tuned/float/1", Finding.PASS, 1.0, [0.99, 1.01], Method.LOCKSTEP, time_ns=9)
SLOWER = replace(
    PASSED,
    case="z/tuned/float/1",
    verdict=Finding.SLOWER,
    fails=True,
    ratio=1.3,
    causes=[LAUNCHES],
    checked=Checked.REFERENCE,
    reproduce="clperf compare",
)


def rendered(verdicts, notes=()):
    text = markdown.comment(VerdictFile(verdicts, list(notes)))
    return ElementTree.fromstring(f"<page>{MarkdownIt().enable('table').render(text)}</page>")


def test_what_changed_comes_first_with_its_cause_and_the_rest_is_folded():
    page = rendered([PASSED, replace(PASSED, case="new", verdict=Finding.NEW), SLOWER])
    assert [cell.text for cell in page.findall("table//td/code")] == [SLOWER.case]
    assert page.findall("table//td")[-1].text == "reference"
    assert page.findtext("ul/li") == "Cause: blur is launched 40 times, was 10 (93% of the change)"
    assert [cell.text for cell in page.findall("details//td/code")] == ["new", PASSED.case]


def test_names_stay_text():
    odd = (
        "a|b `c` ``` <img src=x> [d](http://e.example) @team #12 :tada: \n# f\n/merge www.g.example"
    )
    cause = Cause(Kind.SOURCE, odd, odd, detail=odd)
    page = rendered([replace(SLOWER, case=odd, message=odd, reproduce=odd, causes=[cause])], [odd])
    assert page.findtext("table//td/code") == " ".join(odd.split())
    assert [block.text for block in page.findall("pre/code")] == [odd + "\n"] * 2
    assert not {element.tag for element in page.iter()} & {"a", "img", "h1"}
    for element in page.iter("code"):
        element.text = ""
    assert not re.search(r"@|#12|://|:tada:|www\.|/merge", "".join(page.itertext()))


def test_a_huge_suite_fits_a_comment_and_says_what_is_left_out():
    many = [
        replace(kind, case=f"{'é' * 40}/{size}", message=f"{size} " + "x" * 5000)
        for kind in (PASSED, SLOWER)
        for size in range(500)
    ]
    wrong = Verdict("last/tuned/float/1", Finding.WRONG, message="index 3")
    text = markdown.comment(VerdictFile([*many, wrong], [str(n) * 900 for n in range(100)]))
    assert len(text.encode()) <= 65_536
    assert "index 3" in text
    assert text.endswith("</details>\n")
    left_out = map(int, re.findall(r"(\d+) more cases", text))
    assert len(re.findall(r"^\| (wrong|slower|pass) ", text, re.M)) + sum(left_out) == 1001


def test_junit_and_a_dashboard_get_the_cause():
    suite = ElementTree.fromstring(junit.junit(VerdictFile([SLOWER])))
    assert f"cause: {LAUNCHES.line}\nchecked against the old code's" in suite.findtext(".//failure")
    assert wording.with_first_cause("2", [PASSED, SLOWER], 255) == f"2: {LAUNCHES.line}"
    long = replace(SLOWER, causes=[replace(LAUNCHES, message="<é>\n" * 200)])
    assert re.fullmatch("2: [_é ]{190,}", details := wording.with_first_cause("2", [long], 255))
    assert len(details.encode()) <= 255


def test_a_reproduce_line_is_short_and_relative(monkeypatch):
    monkeypatch.delenv("CLPERF_BASELINES")
    fake_build()
    perf("baseline", "record", "--processes", 3)
    fake_build(scale=1.3)
    shown = perf("check", "--markdown", "comment.md", code=1).stdout
    line = "check fake --variant tuned --type float --sizes 1024"
    assert f"\nclperf {line}\n" in Path("comment.md").read_text()
    assert f"perf.py {line} --device 0:0\n" in shown


def test_a_folder_whose_name_is_latin_1_gets_every_report():
    folder = os.fsdecode(b"caf\xe9")
    fake_build(f"{folder}/a")
    fake_build(f"{folder}/b", scale=1.3)
    words = ["compare", f"{folder}/a", f"{folder}/b", "--markdown", "v.md", "--junit", "v.xml"]
    line = re.search("reproduce: (.*)", perf(*words, code=1).stdout)[1]
    assert "1 slower" in run("bash", "-c", line, code=1).stdout
    assert all(r"caf\xe9/b" in Path(name).read_text() for name in ("v.md", "v.xml"))
