"""Reads a result file: clperf's own, Google Benchmark's or nvbench's."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from clperf.model.cases import identity_of
from clperf.model.errors import UsageError
from clperf.model.results import Result, ResultFile
from clperf.programs import google_report
from clperf.store import nvbench
from clperf.system import documents, files


def is_named_by(name: str) -> bool:
    return name.lower().endswith(".json") or (Path(name).exists() and not Path(name).is_dir())


def load(path: Path) -> ResultFile:
    value = documents.parse_json(google_report.in_c_locale(files.read_text(path)), path)
    value = documents.folded(value) if isinstance(value, dict) else value
    if isinstance(value, dict) and isinstance(value.get("benchmarks"), list):
        return (nvbench.read if "devices" in value else google_report.read)(value, path)
    loaded = documents.decode(ResultFile, value, path)
    results = [replace(r, case=re.sub(r"\s*/\s*", "/", r.case.strip())) for r in loaded.results]
    for case, count in Counter(map(key_of, results)).items():
        if count > 1:
            raise UsageError(f"{path}: holds {count} results for {case}")
    return replace(loaded, results=results)


def key_of(result: Result) -> str:
    """What matches it across files. In other tools' names, every letter's case counts."""
    return identity_of(result.case) if result.variant else result.case
