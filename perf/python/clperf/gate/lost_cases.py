"""Cases that have a baseline and no longer run. Each is `broken` until someone retires it."""

import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from clperf.model.cases import Case, identity_of
from clperf.model.errors import UsageError
from clperf.model.verdicts import Finding, Verdict
from clperf.model.workloads import Takes
from clperf.project.build import Build
from clperf.store.baselines import Store


def lost(case: str, why: str) -> Verdict:
    advice = f"if that is meant, run `baseline retire {shlex.quote(case)}`"
    return Verdict(case, Finding.BROKEN, message=f"it has a baseline, but {why}; {advice}")


def why_unrunnable(build: Build, case: Case) -> str:
    """Empty if the recorded case can be started."""
    if not build.has(case):
        return "this build no longer has the case"
    workload = build.workload(case.workload)
    homes = (Path.cwd(), build.source.resolve())
    for name, value in case.params:
        # A baseline comes from a repository, and may not reach for just any file of this machine.
        reaches_out = not any(Path(value).resolve().is_relative_to(home) for home in homes)
        if workload.rule(name).takes is Takes.FILE and reaches_out:
            return f"its file is outside the project, and is read only if --set {name} names it"
    return ""


def of_other_workloads(build: Build, stores: list[Store], notes: list[str]) -> Iterator[Verdict]:
    """For a run of the whole build: one verdict for each recorded workload that it lacks."""
    files = {name: store for store in stores for name in store.workloads()}
    for name, store in ((name, store) for name, store in files.items() if not build.find(name)):
        recorded = store.load(name).values()
        paths = [store.folder.parent / p for b in recorded if (p := b.recording.program)]
        if (path := next(filter(Path.exists, paths), None)) is not None:
            notes.append(f"{name} has a baseline too; `check {path.resolve()}` judges it")
        elif recorded:
            yield lost(name, "this build has no such workload, and no path names it")


def _is_named(case: Case, word: str) -> bool:
    name = case.name if "/" in word else case.workload
    wanted = identity_of(word if "/" in word else word.lower().removeprefix("perf_"))
    return identity_of(name) == wanted or fnmatchcase(identity_of(name), wanted)


def retire(stores: list[Store], words: list[str]) -> list[Case]:
    """Each word is a case, a workload or a shell pattern. If one names nothing, none is retired."""
    recorded = [(s, w, case) for s in stores for w in s.workloads() for case in s.load(w)]
    for word in words:
        if not any(_is_named(case, word) for *_, case in recorded):
            folders = " or ".join(str(store.folder) for store in stores) or "the baselines folder"
            raise UsageError(f'no baseline in {folders} matches "{word}"')
    chosen: dict[tuple[Store, str], list[Case]] = {}
    for store, workload, case in recorded:
        if any(_is_named(case, word) for word in words):
            chosen.setdefault((store, workload), []).append(case)
    for (store, workload), cases in chosen.items():
        store.update(workload, {}, cases)
    return list(dict.fromkeys(case for cases in chosen.values() for case in cases))
