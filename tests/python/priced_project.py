"""A git repository whose program, ./job, claims the time that the file `cost` holds."""

import os
from pathlib import Path

from fake_project import git
from support import script, takes


def use_plain_git(monkeypatch):
    """Keeps the settings of whoever runs the tests out, and those of a CI service too."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "GITHUB_", "CI_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(Path("gitconfig").absolute()))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    git("config", "--global", "protocol.file.allow", "always")


def start(name="project", cost_file="cost"):
    """Beside any other repository of the test. It becomes the current folder."""
    folder = Path(os.environ["CLPERF_CACHE_DIR"]).with_name(name)
    git("init", "--initial-branch=main", folder)
    os.chdir(folder)
    git("config", "uploadpack.allowFilter", "true")
    Path(".gitignore").write_text("verdicts.json\n")
    script("job", takes(f'$(cat "$(dirname "$0")/{cost_file}")'))
    return change(10)


def change(cost, other_file=None, subject=None):
    """Commits everything."""
    Path("cost").write_text(str(cost))
    if other_file:
        Path(other_file).write_text(other_file)
    git("add", "--all")
    git("commit", "--allow-empty", "-m", subject or f"Cost {cost}")
    return git("rev-parse", "HEAD")


def clone(*options):
    """Of the current folder, and it becomes the current folder."""
    git("clone", *options, Path.cwd().as_uri(), "../clone")
    os.chdir("../clone")


def snapshot():
    """Every file of the work tree and of git's, but for the objects that git may add by itself."""
    passing = {"objects", "verdicts.json", "comment.md"}
    paths = (path for path in Path().rglob("*") if not passing & set(path.parts))
    return {path: path.read_bytes() for path in paths if path.is_file()}
