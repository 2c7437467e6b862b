"""Finds the commit that a change branched from, and fetches into the cache what a clone lacks."""

import os
import re
import shutil
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.project import checkouts, git
from clperf.system import files, locks
from clperf.system.console import tell

# The last is git's own number for all of the history.
DEPTHS = (1, 32, 1024, 2**31 - 1)
TARGET_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
TARGET, HEAD = "refs/clperf/target", "refs/clperf/head"
QUIETLY = ("--quiet", "--no-tags", "--no-recurse-submodules", "--refmap=")


def _parents(repository: Path, commit: str) -> list[str]:
    """A shallow clone hides them from `git log`, but the commit still names them."""
    header = (git.ask(repository, "cat-file", "commit", commit) or "").partition("\n\n")[0]
    return re.findall(r"^parent (\w+)", header, re.MULTILINE)


def _default_target(project: Path, head: str, remote: str) -> str:
    if os.environ.get("GITHUB_SHA") == head and os.environ.get("GITHUB_REF", "").endswith("/merge"):
        # GitHub checks out a trial merge into the branch.
        for parent in _parents(project, head)[:1]:
            return parent
    if named := next(filter(None, map(os.environ.get, TARGET_VARIABLES)), None):
        return named
    if main := git.ask(project, "symbolic-ref", "--short", f"refs/remotes/{remote}/HEAD"):
        return main.removeprefix(f"{remote}/")
    raise UsageError("name the branch that the change is to be merged into, as in --base main")


def _certain(repository: Path, head: str, target: str) -> str | None:
    """Beyond the edge of a shallow clone there may be a later common ancestor."""
    if (tip := git.resolve(repository, target)) is None or tip in _parents(repository, head):
        return tip
    base = git.ask(repository, "merge-base", head, tip)
    if base is None or base in (head, tip):
        return base
    return None if git.cut_off(repository, [head, tip], [base]) else base


def _fetch(copy: Path, remote: str, words: list[str], settings: list[str]) -> None:
    try:
        checkouts.must(copy, "fetch", *QUIETLY, *words, settings=settings)
    except checkouts.CheckoutError as error:
        raise UsageError(
            f"the clone does not reach the merge base, and fetching from {remote} failed. Check "
            f"--base and --remote; if the clone is shallow, {git.DEEPEN}. Git said:\n{error}"
        ) from None


def _fetched(project: Path, head: str, target: str, remote: str) -> str:
    files.require_cache()
    copy, settings = git.fetched_for(project), checkouts.settings_of(project)
    with locks.holding(copy.with_suffix(".lock"), "another fetch"):
        same = copy.exists() and (git.resolve(copy, HEAD), git.resolve(copy, target)) == (
            head,
            target,
        )
        if same and (base := _certain(copy, head, target)):
            return base
        # Anew, since the clone that the last one borrowed from may have been replaced.
        shutil.rmtree(copy, ignore_errors=True)
        checkouts.borrow(project, copy)
        checkouts.must(copy, "update-ref", HEAD, head)
        depths = [[f"--depth={depth}"] for depth in DEPTHS] if git.is_shallow(project) else [[]]
        tell(f"fetching {target} from {remote}, into the cache")
        edge: list[str] = []
        for depth in depths:
            _fetch(copy, remote, [*depth, "--", remote, f"+{target}:{TARGET}", *edge], settings)
            if base := _certain(copy, head, TARGET):
                return base
            edge = git.cut_off(project, [head], [])
    raise UsageError(f"HEAD and {target} have no commit in common")


def obtain(project: Path, commit: str, remote: str = "origin") -> str:
    """The whole id of a commit, which is fetched if the clone lacks it."""
    git.top_folder(project)
    if holder := git.holder_of(project, commit):
        return git.require(holder, commit)
    files.require_cache()
    copy = git.fetched_for(project)
    with locks.holding(copy.with_suffix(".lock"), "another fetch"):
        checkouts.borrow(project, copy)
        tell(f"fetching {commit[:12]} from {remote}, into the cache")
        words = [*QUIETLY, "--depth=1", "--", remote, f"+{commit}:refs/clperf/{commit}"]
        try:
            checkouts.must(copy, "fetch", *words, settings=checkouts.settings_of(project))
        except checkouts.CheckoutError as error:
            raise UsageError(
                f"the clone lacks commit {commit[:12]}, and {remote} did not give it; if the clone "
                f"is shallow, {git.DEEPEN}. Git said: {error}"
            ) from None
    return commit


def find(project: Path, target: str | None, remote: str) -> str:
    """`target` is a branch or commit; None leaves it to the CI service, or the remote's default."""
    head = git.require(project, "HEAD")
    target = target or _default_target(project, head, remote)
    # A local branch of that name is often behind.
    names = [target] if target.startswith("HEAD") else [f"refs/remotes/{remote}/{target}", target]
    known = next(filter(None, (git.resolve(project, name) for name in names)), None)
    if known and (base := _certain(project, head, known)):
        return base
    if known and not git.is_shallow(project):
        raise UsageError(f"HEAD and {target} have no commit in common")
    if re.search(r"[\s~^:?*\[\\]|@\{", target) and not known:
        git.require(project, target)
    return _fetched(project, head, known or target.removeprefix(f"{remote}/"), remote)
