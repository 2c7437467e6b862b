"""Finds the commit that a pull request branched from, fetching into the cache what a clone lacks."""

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


def _default_target(project: Path, head: str, remote: str) -> str:
    if os.environ.get("GITHUB_SHA") == head and os.environ.get("GITHUB_REF", "").endswith("/merge"):
        # GitHub checks out a trial merge. A shallow clone hides its parents, but still names them.
        text = git.ask(project, "cat-file", "commit", head) or ""
        if parent := re.search(r"^parent (\w+)", text, re.MULTILINE):
            return parent[1]
    if named := next(filter(None, map(os.environ.get, TARGET_VARIABLES)), None):
        return named
    if main := git.ask(project, "symbolic-ref", "--short", f"refs/remotes/{remote}/HEAD"):
        return main.removeprefix(f"{remote}/")
    raise UsageError("name the branch that the change is to be merged into, as in --base main")


def _certain(repository: Path, head: str, target: str) -> str | None:
    """Beyond the edge of a shallow clone there may be a later common ancestor."""
    base = git.ask(repository, "merge-base", head, target)
    return base if base and not git.cut_off(repository, [head, target], [base]) else None


def _fetched(project: Path, head: str, target: str, remote: str) -> str:
    files.require_cache()
    copy, settings = git.fetched_for(project), checkouts.settings_of(project)
    with locks.holding(copy.with_suffix(".lock"), "another fetch"):
        if not git.is_shallow(project):
            depths: list[list[str]] = [[]]
        else:
            depths = [[f"--depth={depth}"] for depth in DEPTHS]
        _start(project, head, copy)
        wanted, edge = [f"+{target}:{TARGET}"], list[str]()
        for depth in depths:
            tell(f"fetching {target} from {remote}" + " again, further back" * bool(edge))
            words = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--refmap=", *depth]
            try:
                checkouts.must(copy, *words, "--", remote, *wanted, *edge, settings=settings)
            except checkouts.CheckoutError as error:
                raise UsageError(
                    f"the clone does not reach the merge base, and {target} cannot be fetched from "
                    f"{remote}; {git.DEEPEN}:\n{error}"
                ) from None
            if base := _certain(copy, head, TARGET):
                return base
            edge = git.cut_off(project, [head], [])
    raise UsageError(f"HEAD and {target} have no commit in common")


def _start(project: Path, head: str, copy: Path) -> None:
    """Anew, since the clone that the last one borrowed from may have been replaced."""
    shutil.rmtree(copy, ignore_errors=True)
    checkouts.borrow(project, copy)
    checkouts.must(copy, "update-ref", HEAD, head)


def find(project: Path, target: str | None, remote: str) -> str:
    """`target` is a branch or commit; None leaves it to the CI service, or the remote's default."""
    head = git.require(project, "HEAD")
    target = target or _default_target(project, head, remote)
    # A local branch of that name is often behind.
    names = [f"refs/remotes/{remote}/{target}"] * (not target.startswith("HEAD")) + [target]
    known = next(filter(None, (git.resolve(project, name) for name in names)), None)
    if known and (base := _certain(project, head, known)):
        return base
    if known and not git.is_shallow(project):
        raise UsageError(f"HEAD and {target} have no commit in common")
    if re.search(r"[\s~^:?*\[\\]|@\{", target) and not known:
        git.require(project, target)
    return _fetched(project, head, known or target.removeprefix(f"{remote}/"), remote)
