"""Shortens reproduce lines for people.

A verdict's own line has every path in full, so that a script can run it from any folder. What is
shown has relative paths, and leaves out what is the default anyway.
"""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from clperf.model.verdicts import Verdict, VerdictFile
from clperf.project import git
from clperf.system import process
from clperf.system.home import HOME, OWN_BUILD

_DEVICE_FLAGS = ("--device", "--device-a", "--device-b")


def _quoted(word: str) -> str:
    """Bytes that are not UTF-8 are written as a shell can read them back."""
    if not re.search("[\udc80-\udcff]", word):
        return shlex.quote(word)
    safe = (
        chr(b) if re.match(r"[\w/.=-]", chr(b), re.ASCII) else f"\\x{b:02x}"
        for b in os.fsencode(word)
    )
    return f"$'{''.join(safe)}'"


def _take(words: list[str], flag: str) -> str | None:
    """Removes an option, and returns its value."""
    if flag not in words[:-1]:
        return None
    place = words.index(flag)
    return words.pop(place) and words.pop(place)


@dataclass(frozen=True)
class _Reader:
    """Where the line will be typed."""

    folder: Path
    program: list[str]
    on_this_machine: bool
    copy: Path | None = None
    """A checkout that stands for `folder`."""
    private: Path | None = None
    """Builds and baselines in here are not the reader's."""

    def _relative(self, word: str) -> str:
        for top in filter(None, (self.copy, self.folder)):
            if word.startswith("/") and Path(word).is_relative_to(top):
                path = str(Path(word).relative_to(top))
                # Without a slash, a program's path would be taken for the name of a workload.
                bare = "/" not in path and os.path.isfile(word) and not path.endswith(".toml")
                return f"./{path}" if bare or path.startswith("-") else path
        return word[:12] if re.fullmatch("[0-9a-f]{40,64}", word) else word

    def _is_private(self, path: str) -> bool:
        return self.private is not None and Path(path).is_relative_to(self.private)

    def _folder_options(self, words: list[str], start: Path) -> list[str]:
        build, baselines = _take(words, "--build-dir"), _take(words, "--baselines")
        usual = start / "build" if any(start.glob("build/perf/perf_*")) else OWN_BUILD
        if build and (self._is_private(build) or Path(build) in (usual, start / "build")):
            build = None
        manifests = [Path(word) for word in words[1:2] if word.endswith(".toml")]
        home = (start / manifests[0]).parent if manifests else start
        by_default = (manifests or not build) and Path(baselines or "") == home / "baselines"
        if baselines and (by_default or self._is_private(baselines)):
            baselines = None
        given = {"--build-dir": build, "--baselines": baselines}
        return [word for flag, path in given.items() if path for word in (flag, path)]

    def _device_options(self, words: list[str], label: str) -> list[str]:
        given = {flag: index for flag in _DEVICE_FLAGS if (index := _take(words, flag))}
        if len(set(given.values())) > 1:
            return [word for pair in given.items() for word in pair]
        if given and self.on_this_machine:
            return ["--device", *set(given.values())]
        # Another machine numbers its devices otherwise, and takes a GPU by default.
        return ["--device", "cpu"] if given and label.startswith("cpu-") else []

    def shortened(self, verdict: Verdict) -> Verdict:
        words, start, own = shlex.split(verdict.reproduce), self.folder, process.own_command()
        if words[:2] == ["env", "-C"]:
            start, words = Path(words[2]), words[3:]
        if words[: len(own)] != own and not (
            words[1:] and Path(words[1]).stem in ("perf", "clperf")
        ):
            return verdict
        words = words[len(own) :]
        words += self._device_options(words, verdict.device) + self._folder_options(words, start)
        seen_from = replace(self, folder=start)
        moving = [] if start == self.folder else ["env", "-C", self._relative(str(start))]
        program = (
            [os.path.relpath(HOME / "perf.py", start)]
            if moving and self.program == ["./perf.py"]
            else self.program
        )
        words = [*moving, *program, *map(seen_from._relative, words)]
        return replace(verdict, reproduce=" ".join(map(_quoted, words)))

    def read(self, report: VerdictFile) -> VerdictFile:
        return replace(
            report, verdicts=[self.shortened(v) if v.reproduce else v for v in report.verdicts]
        )


def for_here(report: VerdictFile) -> VerdictFile:
    """For the terminal that the command was typed in."""
    python, script = process.own_command()
    on_path = shutil.which("clperf")
    if on_path and os.path.realpath(on_path) == os.path.realpath(script):
        program = ["clperf"]
    elif Path(script) == HOME / "perf.py" and (HOME / ".venv").exists():
        program = ["./perf.py" if Path.cwd() == HOME else script]
    else:
        program = [python, script]
    return _Reader(Path.cwd(), program, on_this_machine=True).read(report)


def for_others(report: VerdictFile, project: Path, night: Sequence[Path] = ()) -> VerdictFile:
    """For the top of someone else's clone. `night` holds a night's checkout and work folder."""
    if not any(verdict.reproduce for verdict in report.verdicts):
        return report
    top = git.ask(project, "rev-parse", "--show-toplevel") if shutil.which("git") else None
    folder = Path(top) if top else project.absolute()
    program = ["./perf.py" if folder == HOME else "clperf"]
    return _Reader(folder, program, False, *night).read(report)
