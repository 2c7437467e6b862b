"""CI runners get a new host name for each job, which would make a series of each run."""

import shlex
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile

from clperf.model.errors import UsageError
from clperf.model.results import ResultFile
from clperf.model.units import listed
from clperf.store.history import History, Series, on_site

# One machine that takes over from another is an ordinary replacement.
FEWEST_NAMES = 3


def notes(spans: Iterable[tuple[Series, float, float]]) -> list[str]:
    """Points out sites with one kind of device that take over from each other.

    `spans` has the times of each series' first and last run.
    """
    alike: dict[str, dict[str, tuple[float, float]]] = {}
    for series, first, last in spans:
        sites = alike.setdefault(series.device_name, {})
        known = sites.get(series.site, (first, last))
        sites[series.site] = min(first, known[0]), max(last, known[1])
    found = []
    for sites in alike.values():
        ordered = sorted(sites, key=sites.__getitem__)
        pairs = [(a, b) for a, b in pairwise(ordered) if sites[a][1] < sites[b][0]]
        if len(names := list(dict.fromkeys(name for p in pairs for name in p))) >= FEWEST_NAMES:
            shared = takewhile(lambda each: len(set(each)) == 1, zip(*names, strict=False))
            pattern = shlex.quote("".join(each[0] for each in shared).rstrip("0123456789") + "*")
            found.append(
                f"each host name makes a series of its own, and {listed(names)} took over from "
                f"each other. If they are one kind of machine, join them with `history --join "
                f"{pattern} --site ci`, or give result files --site, and set CLPERF_SITE=ci there"
            )
    return list(dict.fromkeys(found))


def moved(run: ResultFile, site: str) -> ResultFile:
    key, label = (on_site(name, run.device.site, site) for name in (run.device.key, run.label))
    return replace(run, device=replace(run.device, site=site, key=key), label=label)


def join(store: History, pattern: str, site: str | None) -> str:
    """Returns what it did."""
    if not site:
        raise UsageError("--join needs the name that the sites are to go by, as in --site ci")
    if not (matching := [name for name in store.sites() if fnmatchcase(name, pattern)]):
        raise UsageError(f'no site matches "{pattern}"; the history has {listed(store.sites(), 8)}')
    store.join_sites(pattern, site)
    return f"joined as {site}: {listed(matching)}, and any later site that matches {pattern}"
