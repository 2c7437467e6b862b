"""The report as files: index.html, and a script of data for each series, loaded when it is shown.

Scripts, unlike fetched JSON, load from disk. A series' script is written when the series is
searched whole, and the points since then are in latest.js.
"""

import base64
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import jinja2
import numpy as np

from clperf.model.errors import UsageError
from clperf.model.units import duration
from clperf.reporters import next_steps, wording
from clperf.store.history import History, Series
from clperf.system import files, locks
from clperf.trends import commit_order, report_data, updates
from clperf.trends.series_changes import NEEDS_ATTENTION, day
from clperf.trends.tracks import Reader, Track
from clperf.trends.updates import Findings, Memory

TEMPLATES = Path(__file__).with_name("templates")
MOST_EVENTS, MOST_ROWS = 100, 30


def _points(track: Track) -> dict[str, object]:
    """Numbers are packed, since writing millions of them as text takes longer than the search."""
    columns = {
        "runs": (track.runs, "<u4"),
        "times": (track.times, "<f4"),
        "ratios": (track.ratios, "<f4"),
    }
    packed = {
        k: base64.b64encode(v.astype(kind).tobytes()).decode() for k, (v, kind) in columns.items()
    }
    verdicts = set(track.verdicts.tolist()).intersection(NEEDS_ATTENTION)
    return {
        **packed,
        "flagged": {v: np.flatnonzero(track.verdicts == v).tolist() for v in sorted(verdicts)},
    }


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


class _SeriesFiles:
    def __init__(self, folder: Path) -> None:
        self._folder, self._memory = folder / "series", folder / "series" / "searched.json"
        self.findings: dict[int, Findings] = {}
        self.latest: dict[int, dict[str, object]] = {}

    def _recall(self) -> Memory:
        """It is removed until the scripts match it again, in case this report is cut short."""
        text = files.read_text(self._memory, errors="replace") if self._memory.exists() else ""
        memory = Memory.from_text(text)
        self._memory.unlink(missing_ok=True)
        for number in set(memory.series) - {path.stem for path in self._folder.glob("*.js")}:
            del memory.series[number]
        return memory

    def _write(self, series: Series, track: Track) -> None:
        text = f"clperf.loaded({series.id}, {_compact(_points(track))});\n"
        (self._folder / f"{series.id}.js").write_text(text)

    def search(self, reader: Reader) -> Iterator[tuple[Series, Track, Findings]]:
        with files.writing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            for series, track, found in updates.search(reader, self._recall(), self._write):
                self.findings[series.id] = found
                changes = [
                    [t.first_time, t.last_time, round(t.ratio, 4), t.measure] for t in found.trends
                ]
                new = track.part(track.runs > found.last_run)
                self.latest[series.id] = {**_points(new), "changes": changes}
                yield series, track, found
            for path in self._folder.glob("*.js"):
                if path.stem.isdecimal() and int(path.stem) not in self.findings:
                    path.unlink()
        files.write_atomically(self._memory, updates.memory_of(reader, self.findings).as_text())


def _environment(repositories: Sequence[Path]) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"duration": duration, "day": day}
    environment.globals |= {
        "wording": wording,
        "commits": next_steps.Commits(repositories),
        "bisect_line": next_steps.bisect_line,
        "expect_line": next_steps.expect_line,
        "most_events": MOST_EVENTS,
        "most_rows": MOST_ROWS,
    }
    return environment


def write(
    store: History, folder: Path, repositories: Sequence[Path] = (), since: float = 0
) -> Path:
    """Returns the page to open. Commits' subjects are looked up in `repositories`."""
    page = folder / "index.html"
    files.require_writable(page)
    if page.is_file() and b"<title>clperf report<" not in page.read_bytes():
        raise UsageError(f"{page} is not a report of clperf's; name another folder")
    with locks.holding(folder / "series" / ".lock", f"another writer of {folder}"):
        commit_order.apply(store, repositories)
        reader, series = Reader(store, since), _SeriesFiles(folder)
        shown = report_data.make(store, series.search(reader))
        files.write_atomically(folder / "latest.js", f"const latest = {_compact(series.latest)};\n")
        for name in ("report.css", "charts.js", "report.js"):
            files.write_atomically(folder / name, (TEMPLATES / name).read_bytes())
        runs = reader.runs.values()
        html = (
            _environment(repositories)
            .get_template("index.html")
            .render(
                digest=shown,
                since=since,
                latest=max(runs, key=lambda run: run.time, default=None),
                tally=Counter(entry.latest.verdict for entry in shown.entries),
                data={
                    "runs": {run.id: [run.time, run.commit[:10], run.driver] for run in runs},
                    "sweeps": [asdict(sweep) for sweep in shown.sweeps],
                },
            )
        )
        files.write_atomically(page, files.legible(html))
    return page
