"""The commit that a machine with no baseline compares with: <baselines>/trusted.toml."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import UsageError
from clperf.system import files, toml_files

FILE_NAME = "trusted.toml"
_HEAD = "# A machine with no baseline runs this commit as the old code. Keep this file in git."
_TABLES = {
    "commits": "Workloads and cases that were recorded at another commit.",
    "programs": "The file of each workload that was given by its path.",
    "cases": "The recorded cases, by the type of device.",
}


def _commit(value: object) -> str:
    if not (isinstance(value, str) and re.fullmatch(r"[0-9a-fA-F]{7,64}", value.strip())):
        raise UsageError(f'"{value}" is not the id of a commit, as `git rev-parse HEAD` prints it')
    return value.strip().lower()


def _quoted(text: str) -> str:
    return json.dumps(files.legible(text), ensure_ascii=False)


def _value(value: str | list[Case]) -> str:
    if isinstance(value, str):
        return _quoted(value)
    return "".join(["[\n", *(f"  {_quoted(case.name)},\n" for case in sorted(value)), "]"])


@dataclass(frozen=True)
class Trusted:
    commit: str = ""
    commits: dict[str, str] = field(default_factory=dict)
    programs: dict[str, str] = field(default_factory=dict)
    cases: dict[str, list[Case]] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (path := folder / FILE_NAME).exists():
            return cls()
        document = toml_files.load(path)
        try:
            top = toml_files.fields(document, [], ["commit", *_TABLES])
            commits, programs, cases = (top.get(name, {}) for name in _TABLES)
            if not all(isinstance(table, dict) for table in (commits, programs, cases)):
                raise UsageError("commits, programs and cases are tables")
            if not all(isinstance(names, list) for names in cases.values()):
                raise UsageError("[cases] holds lists of names")
            return cls(
                _commit(top["commit"]) if "commit" in top else "",
                {name: _commit(commit) for name, commit in commits.items()},
                {name: str(program) for name, program in programs.items()},
                {kind: [Case.parse(str(name)) for name in names] for kind, names in cases.items()},
            )
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None

    def save(self, folder: Path) -> None:
        lines = [_HEAD, f'commit = "{self.commit}"'] if self.commit else [_HEAD]
        for name, meaning in _TABLES.items():
            if rows := [f"{_quoted(k)} = {_value(v)}" for k, v in vars(self)[name].items() if v]:
                lines += ["", f"# {meaning}", f"[{name}]", *sorted(rows)]
        files.write_atomically(folder / FILE_NAME, "\n".join(lines) + "\n")

    @property
    def workloads(self) -> list[str]:
        return sorted({case.workload for cases in self.cases.values() for case in cases})

    def commit_for(self, case: Case) -> str:
        """Empty if there is no file, or if the case was recorded from uncommitted code."""
        return self.commits.get(case.name) or self.commits.get(case.workload, self.commit)

    def cases_for(self, workload: str, device: Device) -> list[Case]:
        return [case for case in self.cases.get(device.type, []) if case.workload == workload]

    def listing(self, cases: Collection[Case], device: Device, programs: Mapping[str, str]) -> Self:
        listed = sorted({*self.cases.get(device.type, []), *cases})
        return replace(
            self, programs={**self.programs, **programs}, cases={**self.cases, device.type: listed}
        )

    def trusting(self, commit: str, cases: Collection[Case], device: Device) -> Self:
        """For these cases alone, since the others may have got slower in the meantime. They are
        listed already."""
        names = {case.workload for case in cases}
        whole = {name for name in names if {*self.cases_for(name, device)} <= {*cases}}
        top = commit if self.commit or whole >= {*self.workloads} else ""
        commits = dict.fromkeys(self.workloads, self.commit) | self.commits
        commits = {name: at for name, at in commits.items() if name.split("/")[0] not in whole}
        commits |= {c.workload if c.workload in whole else c.name: commit for c in cases}
        commits = {
            name: at
            for name, at in commits.items()
            if at != (commits.get(name.split("/")[0], top) if "/" in name else top)
        }
        return replace(self, commit=top, commits=commits)

    def without(self, retired: Collection[Case]) -> Self:
        cases = {kind: [c for c in own if c not in retired] for kind, own in self.cases.items()}
        left = {name for own in cases.values() for c in own for name in (c.name, c.workload)}
        return replace(
            self,
            commit=self.commit if left else "",
            commits={name: at for name, at in self.commits.items() if name in left},
            programs={name: path for name, path in self.programs.items() if name in left},
            cases=cases,
        )
