"""Shortens reproduce lines for people.

A verdict's own line has every path in full, so that a script can run it from any folder. What is
shown has relative paths, and leaves out what is the default anyway.
"""

import os
import re
import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from clperf.model.verdicts import Verdict, VerdictFile
from clperf.project import git
from clperf.project.build import Build
from clperf.system import process
from clperf.system.home import HOME, OWN_BUILD

DEVICE_FLAGS = ("--device", "--device-a", "--device-b")
SCRIPT = HOME / "perf.py"


def _quoted(word: str) -> str:
    """Bytes that are not UTF-8 are written so that a shell can read them back."""
    if not re.search("[\udc80-\udcff]", word):
        return shlex.quote(word)
    escaped = re.sub(rb"[^\w/.=-]", lambda found: b"\\x%02x" % found[0][0], os.fsencode(word))
    return f"$'{escaped.decode()}'"


def _take(words: list[str], flag: str) -> str | None:
    """Removes an option, and returns its value."""
    if flag not in words[:-1]:
        return None
    place = words.index(flag)
    value, words[place : place + 2] = words[place + 1], []
    return value


def _relative(word: str, folder: Path) -> str:
    if not (word.startswith("/") and Path(word).is_relative_to(folder)):
        return word[:12] if re.fullmatch("[0-9a-f]{40,64}", word) else word
    path = str(Path(word).relative_to(folder))
    # Without a slash, a program's path would be taken for the name of a workload.
    is_bare = "/" not in path and os.path.isfile(word) and not path.endswith(".toml")
    return f"./{path}" if is_bare or path.startswith("-") else path


@dataclass(frozen=True)
class _Reader:
    """Whoever will type the line."""

    folder: Path
    project: Path
    """Where a line that names no folder of its own is to run."""
    program: list[str]
    on_this_machine: bool
    private: Path | None = None
    """Builds and baselines in here are not the reader's."""

    def _is_private(self, path: str) -> bool:
        return self.private is not None and Path(path).is_relative_to(self.private)

    def _folder_options(self, words: list[str], start: Path) -> list[str]:
        build, baselines = _take(words, "--build-dir"), _take(words, "--baselines")
        usual = start / "build" if Build.executables_in(start / "build") else OWN_BUILD
        if build and (self._is_private(build) or Path(build) == usual):
            build = None
        # By default the baselines lie beside a manifest, or else in the project.
        manifest = words[0] == "check" and words[1].endswith(".toml")
        home = (start / words[1]).parent if manifest else None if build else start
        moved = self.on_this_machine and os.environ.get("CLPERF_BASELINES")
        default = Path(moved).absolute() if moved else home and home / "baselines"
        if baselines and (self._is_private(baselines) or Path(baselines) == default):
            baselines = None
        given = {"--build-dir": build, "--baselines": baselines}
        return [word for flag, path in given.items() if path for word in (flag, path)]

    def _device_options(self, words: list[str], label: str) -> list[str]:
        given = {flag: index for flag in DEVICE_FLAGS if (index := _take(words, flag))}
        if len(set(given.values())) > 1:
            return [word for pair in given.items() for word in pair]
        if given and self.on_this_machine:
            return ["--device", *set(given.values())]
        # Another machine numbers its devices otherwise, and takes a GPU by default.
        return ["--device", "cpu"] if given and label.startswith("cpu-") else []

    def _shortened(self, verdict: Verdict) -> Verdict:
        words, start = shlex.split(verdict.reproduce), self.project
        if words[:2] == ["env", "-C"]:
            start, words = Path(words[2]), words[3:]
        # A line in full begins with Python and a script. Any other is short already.
        if not (len(words) > 3 and all(word.startswith("/") for word in words[:2])):
            return verdict
        words = words[2:]
        words += self._device_options(words, verdict.device) + self._folder_options(words, start)
        moving = [] if start == self.folder else ["env", "-C", _relative(str(start), self.folder)]
        words = [_relative(word, start) for word in words]
        program = [_relative(w, start) if w == str(SCRIPT) else w for w in self.program]
        return replace(verdict, reproduce=" ".join(map(_quoted, [*moving, *program, *words])))

    def read(self, report: VerdictFile) -> VerdictFile:
        verdicts = [self._shortened(v) if v.reproduce else v for v in report.verdicts]
        return replace(report, verdicts=verdicts)


def for_here(report: VerdictFile) -> VerdictFile:
    """For the terminal that the command was typed in."""
    program = process.own_command()
    on_path = shutil.which("clperf")
    if on_path and os.path.realpath(on_path) == os.path.realpath(program[1]):
        program = ["clperf"]
    elif program[1] == str(SCRIPT) and (HOME / ".venv").exists():
        program = program[1:]
    return _Reader(Path.cwd(), Path.cwd(), program, on_this_machine=True).read(report)


def for_others(report: VerdictFile, project: Path, night: Path | None = None) -> VerdictFile:
    """For the top of someone else's clone. `night` is the work folder of the night that ran it."""
    if not any(verdict.reproduce for verdict in report.verdicts):
        return report
    project = project.resolve()
    top = Path(
        (shutil.which("git") and git.ask(project, "rev-parse", "--show-toplevel")) or project
    )
    program = [str(SCRIPT) if top == project == HOME else "clperf"]
    return _Reader(top, project, program, False, night).read(report)
