"""Tells which environment variables differ from those of a recording.

Their values may be secrets. So only two hexadecimal digits of a hash are kept of each, in the cache
and never in a baseline, which may be published.
"""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from clperf.store import references
from clperf.store.baselines import Baseline
from clperf.system import documents, files

# A shell sets these anew all the time.
_PASSING = ("_", "OLDPWD", "PWD", "SHLVL")


@dataclass(frozen=True)
class _Marks:
    variables: dict[str, str]


def _path(baseline: Baseline) -> Path:
    name = f"environment-{files.slug(baseline.entry.recording)}.json"
    return references.folder_of(baseline.recording.reference) / name


def _marks(salt: str) -> dict[str, str]:
    return {
        files.legible(name): hashlib.sha256(os.fsencode(salt + name + value)).hexdigest()[:2]
        for name, value in os.environ.items()
        if name not in _PASSING
    }


def keep(baseline: Baseline) -> None:
    documents.save(_Marks(_marks(baseline.entry.recording)), _path(baseline))


def differing(baseline: Baseline) -> list[str]:
    """Empty too if the cache does not know."""
    if not _path(baseline).exists():
        return []
    then, now = documents.load(_Marks, _path(baseline)).variables, _marks(baseline.entry.recording)
    return sorted(name for name in then | now if then.get(name) != now.get(name))
