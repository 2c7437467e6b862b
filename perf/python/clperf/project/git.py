"""Questions to a git repository, which is only read."""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.model.results import Commit
from clperf.system import files, process
from clperf.system.console import tell

NETWORK_TIMEOUT = 3600
DEEPEN = "`git fetch --unshallow` gets the rest, as does `fetch-depth: 0` or `GIT_DEPTH: 0` in CI"


def run(
    folder: Path, *words: str | Path, settings: Sequence[str] = (), stdin: str | None = None
) -> process.Finished:
    """`settings` are KEY=VALUE, and are not stored, since they may hold a password."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = ["GIT_TERMINAL_PROMPT=0", f"GIT_CONFIG_COUNT={first + len(settings)}"]
    for number, setting in enumerate(settings, first):
        key, _, value = setting.partition("=")
        environment += [f"GIT_CONFIG_KEY_{number}={key}", f"GIT_CONFIG_VALUE_{number}={value}"]
    return process.run(
        ["git", "--no-optional-locks", "-C", folder, *words],
        NETWORK_TIMEOUT,
        environment,
        stdin=None if stdin is None else os.fsencode(stdin),
        errors="surrogateescape",
    )


def ask(folder: Path, *words: str) -> str | None:
    """None if git refuses."""
    finished = run(folder, *words)
    return finished.stdout.removesuffix("\n") if finished.code == 0 else None


def _refusal(folder: Path) -> str:
    """Why git will not work in a repository that is there. Empty if there is none."""
    top = next((f for f in (folder, *folder.parents) if (f / ".git").exists()), None)
    if top is None:
        return ""
    said = run(folder, "rev-parse", "--git-dir").stderr
    if "safe.directory" not in said:
        return said and f"git cannot read the repository at {top}: {said.strip()}"
    return (
        f"git refuses {top}, which belongs to another user; if you trust it, run "
        f"`git config --global --add safe.directory {shlex.quote(str(top))}`"
    )


def state_of(folder: Path) -> Commit:
    """As cmake/DescribeBuild.cmake notes it for a build."""
    if not shutil.which("git"):
        return Commit()
    if (commit := resolve(folder, "HEAD")) is None:
        if why := _refusal(folder.resolve()):
            tell(f"note: the commit is unknown: {why}")
        return Commit()
    paths = [".", ":(exclude,glob)**/baselines/**"]
    changes = ask(folder, "status", "--porcelain", "--untracked-files=no", "--", *paths)
    return Commit(commit, changes != "")


def resolve(source: Path, revision: str) -> str | None:
    """The commit that `revision` names in the repository around `source`."""
    return ask(source, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def is_shallow(source: Path) -> bool:
    return ask(source, "rev-parse", "--is-shallow-repository") == "true"


def submodules_behind(source: Path) -> list[str]:
    """Those that are checked out at an ancestor of the commit that is recorded for them, or that
    have not fetched it. One that is ahead holds the user's own work."""
    words = ["diff", "--submodule=log", "--ignore-submodules=dirty", "--no-color", "HEAD"]
    is_used = Path(top_folder(source), ".gitmodules").exists()
    changes = (ask(source, *words) or "") if is_used else ""
    return re.findall(r"(?m)^Submodule (.+) \w+\.+\w+ \((?:rewind|commits not present)\)", changes)


def is_off_the_branch(source: Path, commit: str) -> bool:
    """Whether HEAD is known not to descend from it."""
    is_known = resolve(source, "HEAD") and not is_shallow(source)
    return bool(is_known) and ask(source, "merge-base", "--is-ancestor", commit, "HEAD") is None


def why_unknown(source: Path, revision: str) -> str:
    """What follows the news that a revision was not found: the likely cause, and its cure."""
    if ask(source, "rev-parse", "--git-dir") is None:
        return f": {_refusal(source.resolve()) or 'that folder is not in a git repository'}"
    if resolve(source, f"origin/{revision}"):
        return f"; there is origin/{revision}"
    if is_shallow(source):
        return f": the clone is shallow; {DEEPEN}, and `pull-request` fetches what it needs"
    return ""


def require(source: Path, revision: str) -> str:
    if commit := resolve(source, revision):
        return commit
    raise UsageError(f'"{revision}" is no git revision of {source}{why_unknown(source, revision)}')


def top_folder(source: Path) -> str:
    if top := ask(source, "rev-parse", "--show-toplevel"):
        return top
    raise UsageError(_refusal(source.resolve()) or f"{source} is not in a git repository")


def place_in_repository(source: Path) -> str:
    return ask(source, "rev-parse", "--show-prefix") or ""


def own_file(source: Path, name: str) -> Path:
    """One of git's, such as `objects`, wherever a linked work tree or a submodule has it."""
    return (source / (ask(source, "rev-parse", "--git-path", name) or name)).resolve()


def fetched_for(source: Path) -> Path:
    """The repository in the cache that holds commits which were fetched for the user's."""
    digest = hashlib.sha256(os.fsencode(own_file(source, "objects"))).hexdigest()[:16]
    return files.cache_folder().resolve() / "fetched" / digest


def holder_of(source: Path, commit: str) -> Path | None:
    """The repository that has a commit: the user's, or the one that was fetched for it."""
    if resolve(source, commit):
        return source
    fetched = fetched_for(source)
    return fetched if (fetched / ".git").is_dir() and resolve(fetched, commit) else None


def ignores(path: Path, folder: Path) -> bool:
    """By the rules of the repository around `folder`."""
    return bool(shutil.which("git")) and ask(folder, "check-ignore", str(path)) is not None


def tracks_any(folder: Path, pattern: str) -> bool:
    return folder.is_dir() and bool(shutil.which("git") and ask(folder, "ls-files", "--", pattern))


def first_to_mention(source: Path, text: str, after: str) -> str:
    """The first commit since `after` that adds or removes the text; empty if there is none."""
    commits = ask(source, "log", "--reverse", "--format=%H", f"-S{text}", f"{after}..HEAD")
    return (commits or "").partition("\n")[0]


def renamed_since(top: Path, commit: str) -> dict[str, str]:
    """The paths that files had at the commit, by those that they have now."""
    holder = holder_of(top, commit) or top
    # A fetched commit is in a repository that has no work tree of the user's.
    now = [] if holder == top else [resolve(top, "HEAD") or commit]
    words = ["-z", "--name-status", "--find-renames", "--diff-filter=R", commit, *now, "--"]
    fields = (ask(holder, "diff", *words) or "").split("\0")
    return dict(zip(fields[2::3], fields[1::3], strict=False))


def describe(source: Path, commit: str) -> str:
    words = ["--no-patch", "--no-show-signature", "--format=%h %s", "--end-of-options", commit]
    return ask(holder_of(source, commit) or source, "show", *words) or commit


def subjects(source: Path, good: str, bad: str) -> dict[str, str] | None:
    """Of the commits that `bad` has and `good` lacks, newest first. None if either is unknown."""
    words = ["--no-show-signature", "--format=%H %s", "--end-of-options", f"{good}..{bad}", "--"]
    listing = ask(source, "log", *words) if shutil.which("git") else None
    if listing is None:
        return None
    return {line.partition(" ")[0]: line.partition(" ")[2] for line in listing.split("\n") if line}


def distinct(folders: Sequence[Path]) -> list[Path]:
    """One for each repository that any of them is in."""
    present = [folder for folder in folders if folder.is_dir() and shutil.which("git")]
    found = {ask(folder, "rev-parse", "--absolute-git-dir"): folder for folder in present}
    return [folder for repository, folder in found.items() if repository]


def dates_of(source: Path, commits: Iterable[str]) -> dict[str, float]:
    """Of those that the repository has, each before its ancestors."""
    wanted = {commit for commit in commits if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit)}
    # A partial clone would ask its server for each commit that it lacks.
    words = ["--ignore-missing", "--missing=allow-any", "--date-order", "--timestamp", "--stdin"]
    listing = (
        run(source, "rev-list", *words, stdin="\n".join([*wanted, ""])).stdout if wanted else ""
    )
    pairs = (line.split() for line in listing.splitlines())
    return {commit: float(date) for date, commit in pairs if commit in wanted}


def first_parents(source: Path, after: str, last: str) -> list[str]:
    """Oldest first."""
    return (
        ask(source, "rev-list", "--first-parent", "--reverse", f"{after}..{last}") or ""
    ).split()


def cut_off(source: Path, tips: Sequence[str], known: Sequence[str]) -> list[str]:
    """The commits after `known` whose parents a shallow clone lacks."""
    edge = own_file(source, "shallow")
    if not edge.exists():
        return []
    commits = set((ask(source, "rev-list", *tips, "--not", *known) or "").split())
    return sorted(commits.intersection(edge.read_text().split()))


def bisect_order(source: Path, goods: list[str], bad: str) -> list[str]:
    """The commits that could be the first bad one, those that halve them best first."""
    listing = ask(source, "rev-list", "--bisect-all", bad, "--not", *goods) or ""
    return [line.split()[0] for line in listing.splitlines()]
