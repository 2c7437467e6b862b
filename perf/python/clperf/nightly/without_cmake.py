"""The steps of a night for a project of manifests, which has no CMake to list its tests.

CTest still runs them, so CDash gets what it always gets. The night's baselines are laid into its
checkout, each folder in its usual place, and are kept apart from that between nights.
"""

import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.nightly import own_baselines
from clperf.programs import kinds
from clperf.project import manifest_search, recorded_programs, revision_workloads
from clperf.project.build import name_of, names_file
from clperf.system import files, process

TEST = """add_test([==[perf.{name}]==] {command})
set_tests_properties([==[perf.{name}]==] PROPERTIES WORKING_DIRECTORY [==[{folder}]==]
  LABELS perf RUN_SERIAL TRUE SKIP_RETURN_CODE 77 TIMEOUT 3600)
"""


def suits(project: Path, workloads: list[str]) -> bool:
    """Its CMake, if it has any, may be for a library alone."""
    if any(map(names_file, workloads)) or not (project / "CMakeLists.txt").exists():
        return True
    return not revision_workloads.names_workloads(project) and bool(
        manifest_search.in_folder(project)
    )


@dataclass
class Manifests:
    project: Path
    source: Path
    """The project's place in the night's checkout, or the project itself."""
    committed: Path | None
    """Where its baselines come from. None if they are not to be copied."""
    work: Path
    wanted: list[str]
    """Names, or whole paths in the project."""

    @property
    def kept(self) -> Path:
        return self.work / "recorded"

    def _folders(self) -> list[Path]:
        """Of baselines, by their paths from the project."""
        if self.committed is None:
            return []
        found = {
            Path(name).with_name("baselines") for name in manifest_search.in_folder(self.source)
        }
        found |= {
            f.relative_to(self.committed) for f in recorded_programs.folders_below(self.committed)
        }
        found |= {
            mark.parent.relative_to(self.kept) for mark in self.kept.rglob(own_baselines.COMMITTED)
        }
        return sorted({Path("baselines"), *(f for f in found if f.name == "baselines")})

    def gather_baselines(self) -> None:
        for folder in self._folders():
            own_baselines.gather((self.committed or self.source) / folder, self.kept / folder)
            files.remove_tree(self.source / folder)

    def keep_baselines(self) -> None:
        """After a recording."""
        for folder in self._folders():
            shutil.copytree(self.source / folder, self.kept / folder, dirs_exist_ok=True)

    def programs(self) -> dict[str, str]:
        """Names by paths from the project. One that was recorded and is gone gets a test too."""
        home = self.kept if self.committed else self.source
        folders = [self.kept / f for f in self._folders()] or recorded_programs.folders_below(home)
        found = {
            f"./{each.program.relative_to(home.resolve())}": each.name
            for folder in folders
            for each in recorded_programs.recorded_in(folder, home) or []
        }
        given = [f"./{os.path.relpath(w, self.project)}" for w in self.wanted if names_file(w)]
        for word in [*given, *(f"./{name}" for name in manifest_search.in_folder(self.source))]:
            if word in given and not (self.source / word).exists():
                raise UsageError(f"{word} is not in {self.source}; commit it first")
            found[word] = name_of(self.source / word)
        names = {word.lower() for word in self.wanted if not names_file(word)}
        if unknown := names - set(map(str.lower, found.values())):
            raise UsageError(f'{self.source} has no workload "{min(unknown)}"')
        chosen = (w for w in found if not self.wanted or w in given or found[w].lower() in names)
        return {word: found[word] for word in sorted(chosen)}

    def settings(self, build: Path) -> dict[str, object]:
        """For DashboardSteps.cmake. It also writes the list of tests into `build`."""
        programs, tests, commands = self.programs(), [], []
        for word, name in programs.items():
            words = [*process.own_command(), "check", word, "--ctest", "--build-dir", str(build)]
            is_unique = list(programs.values()).count(name) == 1
            tests.append(
                TEST.format(
                    name=name if is_unique else word.removeprefix("./").replace("/", "."),
                    command=" ".join(f"[==[{each}]==]" for each in words),
                    folder=self.source,
                )
            )
            # The user's own work tree is theirs to build.
            if self.source != self.project:
                commands.append(shlex.join(kinds.build_command_of(self.source / word)))
        files.write_atomically(build / "CTestTestfile.cmake", "".join(tests))
        laying = ["cp", "-R", f"{self.kept}/.", str(self.source)] if self.committed else []
        steps = {"CONFIGURE": [shlex.join(laying)], "BUILD": list(dict.fromkeys(commands))}
        for step, lines in steps.items():
            files.write_atomically(build / f"{step.lower()}.sh", "\n".join([*lines, ""]))
        return {f"CTEST_{step}_COMMAND": f"sh -ex {step.lower()}.sh" for step in steps}
