"""Every saved result and verdict, in one SQLite file."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from clperf.model.devices import Device
from clperf.model.errors import UsageError
from clperf.model.results import KNOWN, UNVERIFIED, Commit, ResultFile
from clperf.model.verdicts import Finding, Verdict, VerdictFile
from clperf.system import files

APPLICATION_ID, VERSION = 0x636C7066, 1
BUSY_SECONDS = 120

# Points are clustered by series, so one case's history is a few pages. What is long, and is only
# read for the latest point, lies apart in `details`.
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS runs (
  id INTEGER PRIMARY KEY, time REAL NOT NULL, commit_id TEXT NOT NULL, dirty INTEGER NOT NULL,
  driver TEXT NOT NULL, copy_bytes_per_second REAL);
CREATE TABLE IF NOT EXISTS series (
  id INTEGER PRIMARY KEY, name TEXT NOT NULL, site TEXT NOT NULL, device TEXT NOT NULL,
  device_name TEXT NOT NULL, source TEXT NOT NULL, setup TEXT NOT NULL,
  UNIQUE (name, site, device, source, setup));
CREATE TABLE IF NOT EXISTS points (
  series INTEGER NOT NULL, run INTEGER NOT NULL, verdict TEXT NOT NULL, time_ns REAL, ratio REAL,
  baseline TEXT NOT NULL, PRIMARY KEY (series, run)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS details (
  run INTEGER NOT NULL, series INTEGER NOT NULL, low REAL, high REAL, method TEXT NOT NULL,
  bytes INTEGER NOT NULL, message TEXT NOT NULL, reproduce TEXT NOT NULL, samples_ns TEXT NOT NULL,
  PRIMARY KEY (run, series));
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
"""


class Run(NamedTuple):
    id: int
    time: float
    commit: str
    dirty: bool
    driver: str
    copy_bytes_per_second: float | None


@dataclass(frozen=True)
class Series:
    """Times that can be set beside each other."""

    id: int
    case: str
    site: str
    device: str
    device_name: str
    source: str
    """`check` or `run`."""
    setup: str


class Point(NamedTuple):
    run: Run
    verdict: str
    """For `run`, the outcome."""
    time_ns: float | None
    ratio: float | None
    baseline: str
    """Names the recording that `ratio` is measured against."""


class Details(NamedTuple):
    low: float | None
    high: float | None
    method: str
    bytes: int
    message: str
    reproduce: str
    samples_ns: str

    @property
    def verified(self) -> bool:
        return f"{UNVERIFIED}: " not in self.message

    @property
    def known(self) -> bool:
        return self.message.startswith(f"{KNOWN} (")


class _Entry(NamedTuple):
    case: str
    setup: str
    point: tuple[str, float | None, float | None, str]
    details: Details


def _is_settled(verdict: Verdict) -> bool:
    """Unchanged code has a ratio of 1, however the machine's noise moved its time."""
    return verdict.unchanged and verdict.verdict is Finding.PASS


class History:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._runs: dict[int, Run] = {}

    def _add(
        self,
        source: str,
        label: str,
        device: Device,
        run: tuple[object, ...],
        entries: list[_Entry],
    ) -> None:
        run_id = self._db.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?)", run).lastrowid
        for entry in entries:
            (series,) = self._db.execute(
                "INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?) ON CONFLICT "
                "(name, site, device, source, setup) DO UPDATE SET name = name RETURNING id",
                (entry.case, device.site, label, device.name, source, entry.setup),
            ).fetchone()
            self._db.execute(
                "INSERT OR REPLACE INTO points VALUES (?, ?, ?, ?, ?, ?)",
                (series, run_id, *entry.point),
            )
            self._db.execute(
                "INSERT OR REPLACE INTO details VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (run_id, series, *entry.details),
            )

    @staticmethod
    def _run(time: float, commit: Commit, device: Device, copy: float | None) -> tuple[object, ...]:
        return time, commit.commit, commit.dirty, device.driver, copy

    def add_verdicts(
        self, checked: VerdictFile, time: float, copy_rates: Mapping[str, float] | None = None
    ) -> None:
        """All or nothing."""
        with self._db:
            for label, device in checked.devices.items():
                entries = [
                    _Entry(
                        v.case,
                        v.setup,
                        (
                            v.verdict,
                            v.time_ns,
                            v.code_ratio if _is_settled(v) else v.ratio,
                            v.baseline,
                        ),
                        Details(
                            low,
                            high,
                            v.method,
                            v.bytes,
                            v.message,
                            v.reproduce,
                            json.dumps(v.minima_ns),
                        ),
                    )
                    for v in checked.verdicts
                    if v.device == label
                    for low, high in [
                        (None, None) if _is_settled(v) or not v.interval else v.interval
                    ]
                ]
                run = self._run(time, checked.commit, device, (copy_rates or {}).get(label))
                self._add("check", label, device, run, entries)

    def add_results(self, measured: ResultFile, time: float) -> None:
        entries = [
            _Entry(
                r.case,
                measured.setup,
                (r.outcome, r.best_ns if r.ok else None, None, ""),
                Details(
                    None, None, "", r.bytes, r.message, "", json.dumps(r.samples(r.best_clock))
                ),
            )
            for r in measured.results
        ]
        device = measured.device
        run = self._run(time, measured.commit, device, measured.copy_bytes_per_second)
        with self._db:
            self._add("run", measured.label or device.key, device, run, entries)

    def has_run_at(self, time: float, measured: ResultFile) -> bool:
        query = (
            "SELECT name FROM runs JOIN details ON run = runs.id JOIN series ON series = series.id "
            "WHERE time = ? AND site = ?"
        )
        saved = {name for (name,) in self._db.execute(query, (time, measured.device.site))}
        return saved >= {result.case for result in measured.results}

    def series(self) -> list[Series]:
        rows = self._db.execute("SELECT * FROM series ORDER BY site, device, name, source, setup")
        return [Series(*row) for row in rows]

    def points(self, series: Series) -> list[Point]:
        """Oldest first."""
        query = "SELECT run, verdict, time_ns, ratio, baseline FROM points WHERE series = ?"
        rows = self._db.execute(query, (series.id,)).fetchall()
        if any(row[0] not in self._runs for row in rows):
            self._runs = {row[0]: Run(*row) for row in self._db.execute("SELECT * FROM runs")}
        points = [Point(self._runs[row[0]], *row[1:]) for row in rows]
        return sorted(points, key=lambda point: point.run.time)

    def details(self, series: Series, point: Point) -> Details:
        query = "SELECT * FROM details WHERE run = ? AND series = ?"
        return Details(*self._db.execute(query, (point.run.id, series.id)).fetchone()[2:])


def _prepare(db: sqlite3.Connection, path: Path, create: bool) -> None:
    owner, version, tables = db.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version, "
        "(SELECT count(*) FROM sqlite_master)"
    ).fetchone()
    if tables == 0 and create:
        db.executescript(f"BEGIN IMMEDIATE; {SCHEMA} COMMIT;")
    elif owner != APPLICATION_ID:
        raise UsageError(f"{path} is not a clperf history")
    elif version != VERSION:
        raise UsageError(f"{path} has version {version}; this clperf reads version {VERSION}")


@contextmanager
def opened(path: Path, *, create: bool = False) -> Iterator[History]:
    if create:
        files.require_writable(path)
        with files.writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
    elif not path.exists():
        raise UsageError(f"there is no history at {path}; `nightly` or `check --save` starts one")
    try:
        with closing(sqlite3.connect(path, BUSY_SECONDS, isolation_level="IMMEDIATE")) as db:
            _prepare(db, path, create)
            yield History(db)
    except sqlite3.Error as error:
        raise UsageError(f"{path}: {error}") from None


@contextmanager
def in_memory() -> Iterator[History]:
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(SCHEMA)
        yield History(db)
