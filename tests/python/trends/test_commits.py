"""What the history makes of the commits that its runs were made at."""

from pathlib import Path

import pytest

from clperf.model.results import Commit
from clperf.model.verdicts import Finding, Missing, Verdict, VerdictFile
from clperf.reporters.next_steps import Commits
from clperf.store import history
from fake_project import git
from made_up_history import CARD, DAY, START
from priced_project import change, start, use_plain_git
from support import perf, read_json


@pytest.fixture(autouse=True)
def project(private_folder, monkeypatch):
    use_plain_git(monkeypatch)
    start()


def save(night, commit, finding, ratio, **more):
    case = "job/tuned/any/1"
    verdict = Verdict(case, finding, ratio, device=CARD.key, time_ns=1000 * ratio, **more)
    with history.opened(Path("../history.sqlite"), create=True) as store:
        store.add_verdicts(
            VerdictFile([verdict], [], {CARD.key: CARD}, Commit(commit)), START + night * DAY
        )


def regressions():
    perf("report", "-o", "../public")
    page = Path("../public/index.html").read_text()
    return page.partition('id="regressions"')[2].partition("</section>")[0]


def test_runs_count_in_the_order_of_their_commits():
    commits = [change(10) for _ in range(10)]
    for night, place in enumerate([9, 2, 7, 0, 5, 4, 8, 1, 6, 3]):
        save(night, commits[place], Finding.PASS, 1 if place < 5 else 2)
    perf("history", "--json", "../found.json")
    (step,) = read_json("../found.json")["changes"]
    assert (step["ratio"], step["good_commit"], step["bad_commit"]) == (2, *commits[4:6])


def test_a_missing_proof_is_a_regression_and_hides_no_commit_of_a_later_one():
    recorded, first = git("rev-parse", "HEAD"), change(10, subject="Tidy")
    save(0, first, Finding.INCONCLUSIVE, 1.04, baseline_commit=recorded)
    assert "No case was" in regressions()
    save(1, first, Finding.INCONCLUSIVE, 1.1, baseline_commit=recorded, missing=Missing.TIME)
    assert "Missing proof" in regressions()
    last = change(20, subject="Slow")
    save(2, last, Finding.SLOWER, 2, baseline_commit=recorded)
    shown = regressions()
    assert all(text in shown for text in ("Tidy", "Slow", f"bisect {recorded[:10]} {last[:10]}"))


@pytest.mark.parametrize(
    ("remote", "pages"),
    [
        ("git@github.com:us/it.git", "https://github.com/us/it/commit/"),
        ("ssh://git@example.org:2222/a/b/it.git", "https://example.org/a/b/it/commit/"),
        ("http://me:p@ss@example.org:8080/it/", "http://example.org:8080/it/commit/"),
        ("https://bitbucket.org/us/it", "https://bitbucket.org/us/it/commits/"),
        ("/srv/my.repositories/it.git", None),
        ("file:///srv/it.git", None),
    ],
)
def test_a_commit_links_to_its_forge(remote, pages):
    git("remote", "add", "upstream", remote)
    commit = git("rev-parse", "HEAD")
    assert Commits([Path.cwd()]).one(commit).link == (pages + commit if pages else "")
