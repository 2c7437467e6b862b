"""Cases that have a baseline and no longer run. Each is `broken` until someone retires it."""

from collections.abc import Iterator
from pathlib import Path

from clperf.model.cases import Case
from clperf.model.units import listed
from clperf.model.verdicts import Finding, Reason, Verdict
from clperf.model.workloads import Takes
from clperf.project import recorded_programs
from clperf.project.build import Build
from clperf.store.baseline_folder import BaselineFolder
from clperf.store.baselines import Store


def lost(case: str, why: str) -> Verdict:
    message = f"it has a baseline, but {why}"
    return Verdict(case, Finding.BROKEN, message=message, reason=Reason.LOST_CASE)


def only_in_old(case: str, *, is_meant: bool) -> Verdict:
    finding = Finding.SKIPPED if is_meant else Finding.BROKEN
    return Verdict(case, finding, message="only A has this case", reason=Reason.ONLY_IN_OLD)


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


def reaches_out(build: Build, case: Case) -> bool:
    """A baseline comes from a repository, and may not reach for just any file of this machine."""
    workload, homes = build.workload(case.workload), (Path.cwd(), build.home_of(case.workload))
    named = (Path(v) for name, v in case.params if workload.rule(name).takes is Takes.FILE)
    return any(not any(p.resolve().is_relative_to(h.resolve()) for h in homes) for p in named)


def why_unrunnable(build: Build, case: Case) -> str:
    """Empty if the recorded case can be started."""
    if not build.has(case):
        return "this build no longer has the case"
    outside = "its file is outside the project, and is read only if --set names it"
    return outside if reaches_out(build, case) else ""


def _absent_workloads(build: Build, folders: list[BaselineFolder]) -> dict[str, Path | None]:
    """Those with baselines, each with the file that it was recorded from, if it had one."""
    found = {}
    for folder in folders:
        stores = (folder.store, folder.host_store)
        names = {name for store in stores for name in store.workloads() if store.load(name)}
        # Whichever device they were recorded on, a machine that has no baseline answers for them.
        names = names or set(folder.trusted.workloads)
        for name in (name for name in sorted(names) if not build.find(name)):
            found[name] = recorded_programs.program_of(folder.path, name)
    return found


def outside_build(build: Build, folders: list[BaselineFolder]) -> Iterator[tuple[Path, Path]]:
    """The recorded programs of the project that its build does not list, each after its folder."""
    for folder in folders:
        for path in _absent_workloads(build, [folder]).values():
            if path and path.exists() and path.is_relative_to(build.source.resolve()):
                yield folder.path, path


def of_other_workloads(build: Build, folders: list[BaselineFolder]) -> Iterator[Verdict]:
    """For a run of the whole build: one verdict for each recorded workload that is gone."""
    for name, path in _absent_workloads(build, folders).items():
        if not (path and path.exists()):
            yield lost(name, "this build has no such workload")


def of_renamed(build: Build, folders: list[BaselineFolder]) -> Iterator[Verdict]:
    """A manifest that takes a new name would leave its baselines behind, and be `new`."""
    given = {path: name for name, path in build.executables.items() if build.is_given(name)}
    if unknown := [name for name in given.values() if not any(f.cases_of(name) for f in folders)]:
        for name, path in _absent_workloads(build, folders).items():
            if path in given:
                yield lost(name, f"its file now calls the workload {given[path]}")
            elif path and not path.exists():
                yield lost(name, f"its file is gone, and {listed(unknown)} may have replaced it")
