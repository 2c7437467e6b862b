"""Counts need no statistics: one that has grown has grown."""

from collections.abc import Collection

from clperf.model.causes import Cause, Count, Facts, Kind
from clperf.model.units import amount_of_bytes

_WORDS = {
    Count.LAUNCHES: "launches",
    Count.TRANSFERS: "transferred bytes",
    Count.BUILDS: "builds",
    Count.SPILLS: "spills",
}


def grown(old: Facts, new: Facts, watched: Collection[Count]) -> list[Cause]:
    causes = []
    for count in watched:
        before, after = old.counts.get(count), new.counts.get(count)
        if before is not None and after is not None and after > before:
            show = amount_of_bytes if count in (Count.TRANSFERS, Count.SPILLS) else str
            message = f"its {_WORDS[count]} grew from {show(before)} to {show(after)}"
            causes.append(Cause(Kind(count), "", message, before, after))
    return causes


def unknown(old: Facts, new: Facts, watched: Collection[Count]) -> list[str]:
    return [
        _WORDS[count] for count in watched if count not in old.counts or count not in new.counts
    ]
