"""The commands that reproduce verdicts, as lines for a shell.

For a script they have every path in full, and run from any folder. For people they have relative
paths, and leave out what is the default anyway.
"""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from clperf.model.verdicts import Rerun, as_words
from clperf.project import sources
from clperf.project.build import Build
from clperf.system import process
from clperf.system.home import HOME, OWN_BUILD

DEVICE_FLAGS = ("--device", "--device-a", "--device-b")
SCRIPT = HOME / "perf.py"

Options = dict[str, list[str]]


def in_full(rerun: Rerun, device: str) -> str:
    moving = ["env", "-C", rerun.folder] if rerun.folder else []
    return shlex.join([*moving, *process.own_command(), *rerun.words, *as_words(rerun.options)])


def _quoted(word: str) -> str:
    """Bytes that are not UTF-8 are written so that a shell can read them back."""
    if not re.search("[\udc80-\udcff]", word):
        return shlex.quote(word)
    escaped = re.sub(rb"[^\w/.=-]", lambda found: b"\\x%02x" % found[0][0], os.fsencode(word))
    return f"$'{escaped.decode()}'"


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

    def _in_own_clone(self, word: str) -> str:
        """A night runs the manifests of its own checkout."""
        if self.private and Path(word).is_relative_to(checkout := self.private / "checkout"):
            return str(self.folder / Path(word).relative_to(checkout))
        return word

    def _folder_options(self, rerun: Rerun, start: Path) -> Options:
        build, baselines = (rerun.options.get(f, [""])[0] for f in ("--build-dir", "--baselines"))
        usual = start / "build" if Build.executables_in(start / "build") else OWN_BUILD
        if build and (self._is_private(build) or Path(build) == usual):
            build = ""
        # By default the baselines lie beside a manifest, or else in the project.
        command, operand, *_ = rerun.words
        manifest = command == "check" and operand.endswith(".toml")
        home = (start / operand).parent if manifest else None if build else start
        moved = self.on_this_machine and os.environ.get("CLPERF_BASELINES")
        default = Path(moved).absolute() if moved else home and home / "baselines"
        if baselines and (self._is_private(baselines) or Path(baselines) == default):
            baselines = ""
        given = {"--build-dir": build, "--baselines": baselines}
        return {flag: [path] for flag, path in given.items() if path}

    def _device_options(self, options: Options, label: str) -> Options:
        given = {flag: options[flag] for flag in DEVICE_FLAGS if flag in options}
        indices = sorted({index for (index,) in given.values()})
        if len(indices) > 1:
            return given
        if given and self.on_this_machine:
            return {"--device": indices}
        # Another machine numbers its devices otherwise, and takes a GPU by default.
        return {"--device": ["cpu"]} if given and label.startswith("cpu-") else {}

    def line(self, rerun: Rerun, device: str) -> str:
        start, apart = (
            Path(rerun.folder or self.project),
            (*DEVICE_FLAGS, "--build-dir", "--baselines"),
        )
        options = {flag: values for flag, values in rerun.options.items() if flag not in apart}
        options |= self._device_options(rerun.options, device) | self._folder_options(rerun, start)
        moving = [] if start == self.folder else ["env", "-C", _relative(str(start), self.folder)]
        own = [self._in_own_clone(word) for word in rerun.words]
        words = [_relative(word, start) for word in [*own, *as_words(options)]]
        program = [_relative(w, start) if w == str(SCRIPT) else w for w in self.program]
        return " ".join(map(_quoted, [*moving, *program, *words]))


def for_here(rerun: Rerun, device: str) -> str:
    """For the terminal that the command was typed in."""
    program = process.own_command()
    on_path = shutil.which("clperf")
    if on_path and os.path.realpath(on_path) == os.path.realpath(program[1]):
        program = ["clperf"]
    elif program[1] == str(SCRIPT) and (HOME / ".venv").exists():
        program = program[1:]
    return _Reader(Path.cwd(), Path.cwd(), program, on_this_machine=True).line(rerun, device)


def for_others(project: Path, night: Path | None, rerun: Rerun, device: str) -> str:
    """For the top of someone else's clone. `night` is the work folder of the night that ran it."""
    project = project.resolve()
    top = sources.repository_of(project) or project
    program = [str(SCRIPT) if top == project == HOME else "clperf"]
    return _Reader(top, project, program, False, night).line(rerun, device)
