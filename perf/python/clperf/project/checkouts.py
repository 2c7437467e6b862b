"""Checks a commit out into a repository of clperf's own, which borrows the user's objects.

`git worktree add` would leave records in the user's repository. `git clone` would lose its remotes,
which partial clones, LFS and relative submodules need, and unpushed commits of submodules.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.project import git
from clperf.system import files

# The user's settings that say how to reach a server, or how a file's bytes are made.
BORROWED = (
    r"^((remote|url|http|credential|protocol|filter|lfs)\."
    r"|core\.(autocrlf|eol|sshcommand)$|submodule\..*\.url$)"
)
# A copy is whole, starts nothing in the background, and minds only those large files that are used.
OWN = (
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "gc.autoDetach=false",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "lfs.skipdownloaderrors=true",
)
SUBMODULE_MODE = "160000"
LFS_POINTER = b"version https://git-lfs."


class CheckoutError(UsageError):
    """The commit's files cannot be had."""


def settings_of(source: Path) -> list[str]:
    """For a git that works in a copy as it would in the user's repository."""
    listing = git.ask(source, "config", "--null", "--show-scope", "--get-regexp", BORROWED) or ""
    fields, settings = listing.split("\0"), []
    top = Path(git.ask(source, "rev-parse", "--show-toplevel") or source)
    for scope, entry in zip(fields[::2], fields[1::2], strict=False):
        key, has_value, value = entry.partition("\n")
        if re.fullmatch(r"remote\..*\.url", key) and os.path.exists(top / value):
            value = str((top / value).resolve())
        if scope in ("local", "worktree"):
            settings.append(f"{key}={value if has_value else 'true'}")
    if not any(setting.startswith("remote.origin.url=") for setting in settings):
        # As git does, take a submodule's relative URL from another remote, or from this place.
        urls = [s.partition("=")[2] for s in settings if re.match(r"remote\..*\.url=", s)]
        settings.append(f"remote.origin.url={next(iter(urls), top)}")
    return [*settings, *OWN]


def must(tree: Path, *words: str, settings: Sequence[str] = OWN, stdin: str | None = None) -> None:
    finished = git.run(tree, *words, settings=settings, stdin=stdin)
    if finished.code != 0:
        raise CheckoutError(finished.stderr.strip())


def prepare(tree: Path, hashes: str | None = None) -> None:
    """Makes the repository if need be. The caller must be its only user."""
    with files.writing(tree):
        tree.mkdir(parents=True, exist_ok=True)
    if (tree / ".git").is_dir():
        # A git that was killed, or lost its power, leaves these.
        for lock in (tree / ".git").rglob("*.lock"):
            lock.unlink()
    must(tree, "init", "--quiet", "--template=", *([f"--object-format={hashes}"] if hashes else []))
    # Hooks that the user has for every repository may start clperf.
    must(tree, "config", "core.hooksPath", str(git.own_file(tree, "HEAD").with_name("hooks")))


def lend_objects(source: Path, tree: Path) -> None:
    """Git LFS finds its own objects by the same link, but follows only one such link."""
    folders = [git.own_file(source, "objects")]
    if (further := folders[0] / "info/alternates").exists():
        folders += [folders[0] / line for line in os.fsdecode(further.read_bytes()).splitlines()]
    lines = "".join(f"{folder}\n" for folder in folders)
    files.write_atomically(git.own_file(tree, "objects/info/alternates"), lines)


def borrow(source: Path, tree: Path) -> None:
    """Gives the repository at `tree` every commit and tag of `source`."""
    prepare(tree, git.ask(source, "rev-parse", "--show-object-format"))
    lend_objects(source, tree)
    git.own_file(tree, "shallow").unlink(missing_ok=True)
    if (edge := git.own_file(source, "shallow")).exists():
        files.write_atomically(git.own_file(tree, "shallow"), edge.read_bytes())
    # Builds often take their version from `git describe`.
    wanted = "--format=update %(refname) %(objectname)"
    if tags := git.ask(source, "for-each-ref", wanted, "refs/tags"):
        must(tree, "update-ref", "--stdin", stdin=tags + "\n")


def _is_pointer(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(LFS_POINTER)) == LFS_POINTER


def _require_large_files(tree: Path, theirs: Path) -> None:
    """A file that the user has not downloaded either is none that their code needs."""
    names = (git.ask(tree, "ls-files", "-z", ":(attr:filter=lfs)") or "").split("\0")
    for name in filter(None, names):
        if (
            _is_pointer(tree / name)
            and (theirs / name).is_file()
            and not _is_pointer(theirs / name)
        ):
            commit = git.resolve(tree, "HEAD")
            raise CheckoutError(
                f"{name} is in Git LFS, and its contents are not at hand; with git-lfs installed, "
                f"run `git lfs install && git lfs fetch origin {commit}`"
            )


def _submodules(tree: Path) -> Iterator[tuple[str, str, str]]:
    """The path, name and commit of each."""
    words = ["--null", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"]
    entries = (
        entry.partition("\n") for entry in (git.ask(tree, "config", *words) or "").split("\0")
    )
    names = {path: key.removeprefix("submodule.").removesuffix(".path") for key, _, path in entries}
    for entry in (git.ask(tree, "ls-files", "--stage", "-z") or "").split("\0"):
        if entry.startswith(SUBMODULE_MODE):
            details, _, path = entry.partition("\t")
            yield path, names.get(path, path), details.split()[1]


def _local_copy(source: Path, theirs: Path, name: str, commit: str) -> Path | None:
    """The user's own clone of a submodule, if that has the commit."""
    shared = git.own_file(source, "objects").parent
    kept = (folder / name for folder in (git.own_file(source, "modules"), shared / "modules"))
    places = [theirs] * (theirs / ".git").exists() + [f for f in kept if (f / "HEAD").exists()]
    return next((place for place in places if git.resolve(place, commit)), None)


def _write_files(tree: Path, commit: str, settings: list[str]) -> None:
    try:
        must(tree, "update-ref", "--no-deref", "HEAD", commit, settings=settings)
        must(tree, "reset", "--quiet", "--hard", settings=settings)
    except CheckoutError as error:
        if not any(re.match(r"remote\..*\.promisor=", setting) for setting in settings):
            raise
        raise CheckoutError(
            "the clone is partial, and its server did not give the commit's files; try again "
            f"where `git fetch` works:\n{error}"
        ) from None


def _fetch_submodule(tree: Path, path: str, commit: str, settings: list[str]) -> None:
    # The submodule's git would take the remotes of its parent for its own.
    general = [setting for setting in settings if not setting.startswith("remote.")]
    general.append(f"core.hooksPath={os.devnull}")
    try:
        must(tree, "submodule", "init", "--", path, settings=settings)
        must(tree, "submodule", "sync", "--", path, settings=settings)
        must(tree, "submodule", "update", "--init", "--recursive", "--", path, settings=general)
    except CheckoutError as error:
        raise CheckoutError(
            f"the submodule {path} needs commit {commit[:12]}, which is not here and could not be "
            f"fetched; if it was never pushed, whoever made it has to push it:\n{error}"
        ) from None


def _fill(tree: Path, commit: str, settings: list[str], source: Path | None, theirs: Path) -> None:
    """`source` is the user's repository, if there is one here, and `theirs` its work tree."""
    _write_files(tree, commit, settings)
    _require_large_files(tree, theirs)
    for path, name, wanted in _submodules(tree):
        if source and (local := _local_copy(source, theirs / path, name, wanted)):
            borrow(local, tree / path)
            _fill(tree / path, wanted, settings_of(local), local, theirs / path)
            continue
        try:
            _fetch_submodule(tree, path, wanted, settings)
        except CheckoutError:
            # The user does without it, so their code can.
            if not (source and (theirs / path).is_dir() and not any((theirs / path).iterdir())):
                raise


def check_out(source: Path, commit: str, tree: Path) -> None:
    """With its submodules and large files. `tree` may hold an earlier checkout."""
    top = Path(git.ask(source, "rev-parse", "--show-toplevel") or source)
    try:
        borrow(git.holder_of(top, commit) or top, tree)
        _fill(tree, commit, settings_of(top), top, top)
    except CheckoutError as error:
        raise CheckoutError(f"cannot check out commit {commit[:12]}: {error}") from None


def check_out_fetched(url: str, commit: str, tree: Path) -> None:
    """For a commit that `tree` has fetched from a server."""
    try:
        # CTest's update works out the submodules' relative URLs anew, from this.
        must(tree, "config", "--", "remote.origin.url", url)
        _fill(tree, commit, list(OWN), None, tree)
    except CheckoutError as error:
        raise CheckoutError(f"cannot check out commit {commit[:12]}: {error}") from None
