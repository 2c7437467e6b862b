"""Cases that have a baseline and no longer run. Each is `broken` until someone retires it."""

import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from clperf.model import parts
from clperf.model.cases import Case, identity_of
from clperf.model.errors import UsageError
from clperf.model.units import listed
from clperf.model.verdicts import Finding, Verdict
from clperf.model.workloads import Takes
from clperf.project.build import Build
from clperf.store.baselines import Store


def lost(case: str, why: str) -> Verdict:
    advice = f"if that is meant, run `baseline retire {shlex.quote(case)}`"
    return Verdict(case, Finding.BROKEN, message=f"it has a baseline, but {why}; {advice}")


def why_new(store: Store, case: Case) -> str:
    """Baselines under another key may be this device's, from before its driver renamed it."""
    remedy = "`baseline record --missing` makes one"
    others = store.others_with(case.workload)
    if not others or store.path(case.workload).exists():
        return f"there is no baseline; {remedy}"
    return (
        f"there is no baseline for this device, only for {listed(others)}; {remedy}, or if the "
        f"device was renamed, move its folder to {store.folder}"
    )


def why_unrunnable(build: Build, case: Case) -> str:
    """Empty if the recorded case can be started."""
    if not build.has(case):
        return "this build no longer has the case"
    workload = build.workload(case.workload)
    homes = (Path.cwd(), build.home_of(case.workload).resolve())
    for name, value in case.params:
        # A baseline comes from a repository, and may not reach for just any file of this machine.
        reaches_out = not any(Path(value).resolve().is_relative_to(home) for home in homes)
        if workload.rule(name).takes is Takes.FILE and reaches_out:
            return f"its file is outside the project, and is read only if --set {name} names it"
    return ""


def _absent_workloads(build: Build, stores: list[Store]) -> dict[str, Path | None]:
    """Those with baselines, each with the file that it was recorded from if that is still there."""
    found = {}
    for store, name in (
        (s, name) for s in stores for name in s.workloads() if not build.find(name)
    ):
        recorded = store.load(name).values()
        paths = (store.folder.parent / p for b in recorded if (p := b.recording.program))
        if recorded:
            found[name] = next((path.resolve() for path in paths if path.exists()), None)
    return found


def of_other_workloads(build: Build, stores: list[Store], notes: list[str]) -> Iterator[Verdict]:
    """For a run of the whole build: one verdict for each recorded workload that it lacks."""
    for name, path in _absent_workloads(build, stores).items():
        if path is None:
            yield lost(name, "this build has no such workload")
        else:
            notes.append(f"{name} has a baseline too; `check {path}` judges it")


def of_renamed(build: Build, stores: list[Store]) -> Iterator[Verdict]:
    """A manifest that takes a new name would leave its baselines behind, and be `new`."""
    given = {path: name for name, path in build.executables.items() if build.is_given(name)}
    if any(not any(store.path(name).exists() for store in stores) for name in given.values()):
        for name, path in _absent_workloads(build, stores).items():
            if path in given:
                yield lost(name, f"its file now calls the workload {given[path]}")


def _is_named(case: Case, word: str) -> bool:
    if parts.part_of(case) and _is_named(parts.whole_of(case), word):
        return True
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
