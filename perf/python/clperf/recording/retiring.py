"""Removes the baselines of cases that are gone on purpose."""

import itertools
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from clperf.measure.request import Request
from clperf.measure.selection import Selection
from clperf.model import parts
from clperf.model.cases import Case, identity_of
from clperf.model.errors import UsageError
from clperf.programs import kinds
from clperf.project.build import names_file
from clperf.store.baselines import Store
from clperf.store.trusted import Trusted
from clperf.system import locks
from clperf.system.console import say


def _is_named(case: Case, word: str) -> bool:
    if parts.part_of(case) and _is_named(parts.whole_of(case), word):
        return True
    name = case.name if "/" in word else case.workload
    wanted = identity_of(word if "/" in word else word.lower().removeprefix("perf_"))
    return identity_of(name) == wanted or fnmatchcase(identity_of(name), wanted)


def _remove(stores: list[Store], folders: list[Path], words: list[str]) -> list[Case]:
    """Each word is a case, a workload or a shell pattern. If one names nothing, none is retired."""
    stored = {(s, name): list(s.load(name)) for s in stores for name in s.workloads()}
    listed = {f: [*itertools.chain(*Trusted.load(f).cases.values())] for f in folders}
    recorded = list(dict.fromkeys(itertools.chain(*stored.values(), *listed.values())))
    for word in words:
        if not any(_is_named(case, word) for case in recorded):
            places = " or ".join(str(store.folder) for store in stores) or "the baselines folder"
            raise UsageError(f'no baseline in {places} matches "{word}"')
    chosen = [case for case in recorded if any(_is_named(case, word) for word in words)]
    for (store, workload), cases in stored.items():
        if not {*cases}.isdisjoint(chosen):
            store.update(workload, {}, chosen)
    for folder in (f for f, cases in listed.items() if not {*cases}.isdisjoint(chosen)):
        with locks.holding(folder / ".lock", f"another writer of {folder}"):
            Trusted.load(folder).without(chosen).save(folder)
    return chosen


def retire(request: Request, *, everywhere: bool) -> None:
    words = request.paths.workloads
    if not words or request.wanted != Selection():
        raise UsageError(
            "name what to retire: a case such as scale/tuned/float/4096, a workload or a pattern"
        )
    programs = [word for word in words if kinds.is_program(Path(word)) and names_file(word)]
    paths = replace(request.paths, workloads=programs)
    build = paths.open_build()
    # What is retired may be gone, and cannot then show where its baselines are.
    at_hand = not (programs or paths.build_dir) and Path("baselines").is_dir()
    folders = [paths.baselines_of(build, build.workload(word).name) for word in programs]
    folders = list(dict.fromkeys(folders or [paths.baselines_folder(None if at_hand else build)]))
    if everywhere:
        stores = [store for folder in folders for store in Store.all_in(folder)]
    else:
        makers = (Store.for_device, Store.for_host_of)
        places = itertools.product(folders, build.devices(request.device))
        found = (make(*place) for place in places for make in makers)
        stores = list({store.folder: store for store in found}.values())
    names = [build.workload(word).name if word in programs else word for word in words]
    for case in _remove(stores, folders, names):
        say(f"retired {case.name}")
