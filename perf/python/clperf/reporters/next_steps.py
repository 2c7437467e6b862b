"""What someone who has been told of a regression needs next: its commits, and commands to paste."""

import contextlib
import re
import shlex
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from clperf.project import git
from clperf.project.build import names_file
from clperf.trends.report_data import Entry, Regression
from clperf.trends.series_changes import Onset, Trend, day

# The options of a reproduce line that `bisect` takes too, each with a value.
FOR_BISECT = (
    "--build-dir",
    "--baselines",
    "--device",
    "--kernel-path",
    "--seed",
    "--threads",
    "--threshold",
    "--timeout",
)


class Listed(NamedTuple):
    id: str
    subject: str
    link: str
    """Empty if the repository is on no known web site."""


def _commit_pages(repository: Path) -> str:
    """What an id is added to. A user name or a token in the remote's address stays out of it."""
    remotes = (git.ask(repository, "remote") or "").split()
    remote = "origin" if "origin" in remotes else next(iter(remotes), "")
    url = git.ask(repository, "remote", "get-url", "--", remote) or ""
    web = r"(?P<web>https?)://(?:[^/]*@)?(?P<host>[\w.:-]+)/(?P<path>[\w./~%+-]+)"
    ssh = r"(?:\w+://)?(?:[^/]*@)?(?P<host>[\w-]+\.[\w.-]+)(?::\d+/|[:/])(?P<path>[\w./~%+-]+)"
    found = re.fullmatch(web, url) or (re.fullmatch(ssh, url) if ":" in url else None)
    if found is None:
        return ""
    path = found["path"].strip("/").removesuffix(".git")
    page = "commits" if found["host"] == "bitbucket.org" else "commit"
    return f"{found.groupdict().get('web', 'https')}://{found['host']}/{path}/{page}/"


class Commits:
    def __init__(self, repositories: Sequence[Path]) -> None:
        self._pages = {folder: _commit_pages(folder) for folder in git.distinct(repositories)}

    def _listed(self, repository: Path, commit: str, subject: str) -> Listed:
        pages = self._pages[repository]
        return Listed(commit[:10], subject, pages + commit if pages else "")

    def one(self, commit: str) -> Listed:
        holders = (each for each in self._pages if git.dates_of(each, [commit]))
        holder = next(holders, None)
        return self._listed(holder, commit, "") if holder else Listed(commit[:10], "", "")

    def between(self, change: Trend | Onset) -> list[Listed]:
        """Newest first. Empty if no repository at hand has them."""
        good, bad = change.good_commit, change.bad_commit
        for repository in self._pages if good and bad and good != bad else []:
            if subjects := git.subjects(repository, good, bad):
                return [self._listed(repository, *each) for each in subjects.items()]
        return []


def _around_check(entry: Entry) -> tuple[list[str], list[str]]:
    """What starts clperf in its reproduce line, and what follows `check` there."""
    with contextlib.suppress(ValueError):
        words = shlex.split(entry.details.reproduce)
        place = words.index("check")
        # Earlier versions stored the paths of the machine that ran it.
        is_portable = not any(word.startswith("/") for word in words[:place])
        return (words[:place], words[place + 1 :]) if is_portable else (["clperf"], [])
    return ["clperf"], []


def bisect_line(entry: Entry, change: Trend | Onset) -> str:
    """Empty unless the change lies between two commits."""
    good, bad = change.good_commit, change.bad_commit
    if not (good and bad) or good == bad:
        return ""
    program, check = _around_check(entry)
    words = [*program, "bisect", good[:10], bad[:10], entry.series.case]
    words += filter(names_file, check[:1])
    options = dict(pair for pair in pairwise(check) if pair[0] in FOR_BISECT)
    words += [word for pair in options.items() for word in pair]
    return shlex.join([*words, "--cold"] if "--cold" in check else words)


def expect_line(regression: Regression) -> str:
    onset, entries = regression.onset, regression.entries
    changed = onset.bad_commit and onset.good_commit != onset.bad_commit
    place = onset.bad_commit[:10] if changed else day(onset.time)
    cases = list(dict.fromkeys(entry.series.case for entry in entries))
    words = [*_around_check(entries[0])[0], "history", *(cases if len(cases) == 1 else [])]
    return shlex.join([*words, "--expect", place, "--note", "why, or a link"])
