"""Brings a night's own checkout to the commit that is to be tested."""

from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.project import checkouts, git

FETCHED = "refs/nightly"


class FetchError(ClperfError):
    """The repository cannot be reached, or lacks the branch or its files."""


def _is_here(repository: str) -> bool:
    return Path(repository).is_dir()


def fetch(checkout: Path, repository: str, branch: str) -> str:
    """Returns the branch's commit. One of a repository on this machine is borrowed, not copied."""
    try:
        if _is_here(repository):
            return git.require(Path(repository), branch)
        checkouts.prepare(checkout)
        wanted = ["--end-of-options", repository, f"+{branch}:{FETCHED}"]
        checkouts.must(checkout, "fetch", "--quiet", "--no-recurse-submodules", *wanted)
        return git.require(checkout, FETCHED)
    except ClperfError as error:
        raise FetchError(f"cannot fetch {branch}: {error}") from None


def check_out(checkout: Path, repository: str, commit: str) -> None:
    try:
        if _is_here(repository):
            checkouts.check_out(Path(repository), commit, checkout)
        else:
            checkouts.check_out_fetched(repository, commit, checkout)
    except checkouts.CheckoutError as error:
        raise FetchError(str(error)) from None


def stage(checkout: Path, repository: str, commit: str) -> None:
    """Writes the commit's files. HEAD is left for CTest to move, so that it lists what changed."""
    before = git.resolve(checkout, "HEAD") if (checkout / ".git").exists() else None
    check_out(checkout, repository, commit)
    if before and git.resolve(checkout, before):
        checkouts.must(checkout, "update-ref", "--no-deref", "HEAD", before)
