"""Every saved result and verdict, in one SQLite file."""

import dataclasses
import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from clperf.model.causes import Cause
from clperf.model.devices import Device, hardware_of
from clperf.model.errors import UsageError
from clperf.model.outputs import Checked
from clperf.model.results import KNOWN, UNVERIFIED, Commit, Result, ResultFile
from clperf.model.verdicts import Finding, Verdict, VerdictFile
from clperf.system import documents, files

APPLICATION_ID, VERSION = 0x636C7066, 1
BUSY_SECONDS = 120
# The source of past commits, which were measured against one of them and not on their own day.
FILLED = "fill"
# The year 3000. Earlier versions let in dates that no calendar can show.
LATEST_TIME = 32_503_680_000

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
# A file may lack these, and a clperf that does not know them can still share the file.
ADDED_TABLES = {
    # Only for points that have causes, or were not checked on the host.
    "explanations": "run INTEGER NOT NULL, series INTEGER NOT NULL, checked TEXT NOT NULL, "
    "causes TEXT NOT NULL, PRIMARY KEY (run, series)",
    # Only for verdicts that fail.
    "failures": "run INTEGER NOT NULL, series INTEGER NOT NULL, missing TEXT NOT NULL, "
    "baseline_commit TEXT NOT NULL, PRIMARY KEY (run, series)",
    "joined_sites": "pattern TEXT PRIMARY KEY, site TEXT NOT NULL",
    "renamed_devices": "site TEXT NOT NULL, former TEXT NOT NULL, hardware TEXT NOT NULL, "
    "PRIMARY KEY (site, former)",
    "expected": "series INTEGER NOT NULL, earliest REAL NOT NULL, latest REAL NOT NULL, "
    "ratio REAL NOT NULL, note TEXT NOT NULL",
}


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
    """`check`, `run` or `fill`."""
    setup: str
    members: tuple[int, ...]
    """The stored series that it joins, where a device or a site has had several names."""


class Point(NamedTuple):
    run: Run
    verdict: str
    """For `run`, the outcome."""
    time_ns: float | None
    ratio: float | None
    baseline: str
    """Names the recording that `ratio` is measured against."""


class Columns(NamedTuple):
    runs: list[int]
    verdicts: list[str]
    baselines: list[str]
    times_and_ratios: list[float]
    """By turns, with 0 for none."""


class Details(NamedTuple):
    low: float | None
    high: float | None
    method: str
    bytes: int
    message: str
    reproduce: str
    samples_ns: str
    checked: Checked | None
    """None if there was no output to check."""
    causes: list[Cause]
    missing: str = ""
    """The proof for want of which it failed."""
    baseline_commit: str = ""
    """Of the old code that it failed against, where that is known."""

    @property
    def verified(self) -> bool:
        return self.checked is not Checked.NONE

    @property
    def known(self) -> bool:
        return self.message.startswith(f"{KNOWN} (")


class Expected(NamedTuple):
    """A change that someone has said is meant."""

    series: int
    earliest: float
    latest: float
    """It begins between these times."""
    ratio: float
    note: str


class RunSummary(NamedTuple):
    run: Run
    site: str
    device: str
    source: str
    cases: int


@dataclass(frozen=True)
class _Causes:
    causes: list[Cause]


class _Entry(NamedTuple):
    case: str
    setup: str
    point: tuple[str, float | None, float | None, str]
    details: Details


def _is_settled(verdict: Verdict) -> bool:
    """Unchanged code has a ratio of 1, however the machine's noise moved its time."""
    return verdict.unchanged and verdict.verdict is Finding.PASS


def _check_of(record: Verdict | Result) -> Checked | None:
    return None if record.checked is Checked.NONE and record.verified else record.checked


def _entry_of_verdict(v: Verdict) -> _Entry:
    low, high = (None, None) if _is_settled(v) or not v.interval else v.interval
    point = (v.verdict, v.time_ns, v.code_ratio if _is_settled(v) else v.ratio, v.baseline)
    texts = v.message, v.reproduce, json.dumps(v.minima_ns)
    failure = (v.missing or "", v.baseline_commit) if v.fails else ("", "")
    return _Entry(
        v.case,
        " ".join(filter(None, [v.setup, v.manifest])),
        point,
        Details(low, high, v.method, v.bytes, *texts, _check_of(v), v.causes, *failure),
    )


def _entry_of_result(r: Result, setup: str) -> _Entry:
    point = (r.outcome, r.best_ns if r.ok else None, None, "")
    texts = r.message, "", json.dumps(r.samples(r.best_clock))
    return _Entry(r.case, setup, point, Details(None, None, "", r.bytes, *texts, _check_of(r), []))


def on_site(label: str, old_site: str, site: str) -> str:
    """A CPU's label ends with its site."""
    old, new = (files.slug(name).strip("-") for name in (old_site, site))
    named = old and old != new and label.startswith("cpu-")
    return re.sub(rf"-{old}(?=(-\d+)?$)", f"-{new}", label, count=1) if named else label


class History:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self.moved_runs: dict[int, float] = {}
        """The dates at which runs count, where those are not their own. They are not saved."""

    def _write(self, statement: str, *values: object) -> sqlite3.Cursor:
        """SQLite takes only UTF-8, and a message may name any path."""
        texts = [
            files.legible(str(v)) if isinstance(v, str) and not v.isascii() else v for v in values
        ]
        return self._db.execute(statement, texts)

    def _series_id(self, *key: str, device_name: str) -> int:
        where = "name = ? AND site = ? AND device = ? AND source = ? AND setup = ?"
        if found := self._write(f"SELECT id FROM series WHERE {where}", *key).fetchone():
            return int(found[0])
        insert = "INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?)"
        return self._write(insert, *key[:3], device_name, *key[3:]).lastrowid or 0

    def _add(
        self,
        source: str,
        label: str,
        device: Device,
        run: tuple[object, ...],
        entries: Iterable[_Entry],
    ) -> None:
        run_id = self._write("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?)", *run).lastrowid
        # Its id may be that of a run which was removed by hand.
        for table in ("explanations", "failures"):
            self._write(f"DELETE FROM {table} WHERE run = ?", run_id)
        if device.former_key:
            former = label.replace(device.key, device.former_key, 1)
            names = device.site, former, hardware_of(label, device.name)
            self._write("INSERT OR IGNORE INTO renamed_devices VALUES (?, ?, ?)", *names)
        for entry in entries:
            key = entry.case, device.site, label, source, entry.setup
            series = self._series_id(*key, device_name=device.name)
            *details, checked, causes, missing, old_commit = entry.details
            insert = "INSERT OR REPLACE INTO"
            self._write(f"{insert} points VALUES (?, ?, ?, ?, ?, ?)", series, run_id, *entry.point)
            self._write(
                f"{insert} details VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", run_id, series, *details
            )
            if missing or old_commit:
                values = run_id, series, missing, old_commit
                self._write(f"{insert} failures VALUES (?, ?, ?, ?)", *values)
            if causes or checked is not Checked.HOST:
                text = (
                    json.dumps(dataclasses.asdict(_Causes(entry.details.causes))) if causes else ""
                )
                row = run_id, series, checked or "", text
                self._write(f"{insert} explanations VALUES (?, ?, ?, ?)", *row)

    @staticmethod
    def _run(time: float, commit: Commit, device: Device, copy: float | None) -> tuple[object, ...]:
        return time, commit.commit, commit.dirty, device.driver, copy

    def add_verdicts(
        self,
        checked: VerdictFile,
        time: float,
        copy_rates: Mapping[str, float] | None = None,
        source: str = "check",
    ) -> None:
        """All or nothing."""
        with self._db:
            for label, device in checked.devices.items():
                entries = [_entry_of_verdict(v) for v in checked.verdicts if v.device == label]
                run = self._run(time, checked.commit, device, (copy_rates or {}).get(label))
                if entries:
                    self._add(source, label, device, run, entries)

    def add_results(self, measured: ResultFile, time: float) -> None:
        entries = [_entry_of_result(result, measured.setup) for result in measured.results]
        device = measured.device
        run = self._run(time, measured.commit, device, measured.copy_bytes_per_second)
        with self._db:
            self._add("run", measured.label or device.key, device, run, entries)

    def _cases_at(self, time: float, source: str, site: str, label: str) -> set[str]:
        query = (
            "SELECT name FROM runs CROSS JOIN details ON run = runs.id JOIN series "
            "ON series = series.id WHERE time = ? AND source = ? AND site = ? AND device = ?"
        )
        return {name for (name,) in self._write(query, time, source, site, label)}

    def has_run_at(self, time: float, measured: ResultFile) -> bool:
        device = measured.device
        saved = self._cases_at(time, "run", device.site, measured.label or device.key)
        return saved >= {result.case for result in measured.results}

    def has_verdicts_at(self, time: float, checked: VerdictFile) -> bool:
        return any(self._cases_at(time, "check", d.site, k) for k, d in checked.devices.items())

    def series(self) -> list[Series]:
        """Each goes by its latest names."""
        joins = self._db.execute("SELECT * FROM joined_sites ORDER BY rowid DESC").fetchall()
        renamed = {row[:2]: row[2] for row in self._db.execute("SELECT * FROM renamed_devices")}
        machines: dict[tuple[str, str, str], tuple[str, str, str]] = {}
        found: dict[tuple[str, ...], tuple[tuple[str, ...], list[int]]] = {}
        rows = self._db.execute("SELECT * FROM series ORDER BY id")
        for number, case, host, label, name, source, setup in rows:
            if (host, label, name) not in machines:
                site = next((to for pattern, to in joins if fnmatchcase(host, pattern)), host)
                now = on_site(label, host, site)
                machines[host, label, name] = (
                    site,
                    now,
                    renamed.get((host, label)) or hardware_of(now, name),
                )
            site, now, hardware = machines[host, label, name]
            key = site, hardware, case, source, setup
            members = found[key][1] if key in found else []
            members.append(number)
            found[key] = (case, site, now, name, source, setup), members
        return [
            Series(members[0], case, site, label, name, source, setup, tuple(members))
            for _, ((case, site, label, name, source, setup), members) in sorted(found.items())
        ]

    def runs(self) -> dict[int, Run]:
        """By id, leaving out any whose date cannot be right."""
        rows = self._db.execute("SELECT * FROM runs WHERE time BETWEEN 0 AND ?", (LATEST_TIME,))
        return {n: Run(n, self.moved_runs.get(n, time), *rest) for n, time, *rest in rows}

    def machines_of_runs(self) -> dict[int, str]:
        """A name that two runs share if their site, device and source are the same."""
        query = (
            "SELECT id, ifnull((SELECT site || ' ' || device || ' ' || source FROM details JOIN "
            "series ON series = series.id WHERE run = runs.id LIMIT 1), '') FROM runs"
        )
        return dict(self._db.execute(query))

    def anchors(self) -> set[str]:
        """The commits that past commits were measured against."""
        query = "SELECT baseline FROM series CROSS JOIN points ON series = id WHERE source = ?"
        return {commit for (commit,) in self._db.execute(query, (FILLED,))}

    def misdated_runs(self) -> list[int]:
        query = "SELECT id FROM runs WHERE time NOT BETWEEN 0 AND ?"
        return [number for (number,) in self._db.execute(query, (LATEST_TIME,))]

    def columns(self, member: int, first_run: int, last_run: int) -> Columns:
        """The points of one stored series. A row at a time would take twice as long."""
        where = "FROM points WHERE series = ? AND run BETWEEN ? AND ?"
        values = member, first_run, last_run
        joined = ", ".join(f"group_concat({c}, char(31))" for c in ("run", "verdict", "baseline"))
        texts = self._db.execute(f"SELECT {joined} {where}", values).fetchone()
        if texts[0] is None:
            return Columns([], [], [], [])
        numbers = self._db.execute(f"SELECT ifnull(time_ns, 0), ifnull(ratio, 0) {where}", values)
        runs, verdicts, baselines = ((text or "").split("\x1f") for text in texts)
        return Columns(
            list(map(int, runs)), verdicts, baselines, list(chain.from_iterable(numbers))
        )

    def points(self, series: Series) -> list[Point]:
        """Oldest first."""
        query = "SELECT run, verdict, time_ns, ratio, baseline FROM points WHERE series = ?"
        rows = (row for member in series.members for row in self._db.execute(query, (member,)))
        runs = self.runs()
        points = [Point(runs[row[0]], *row[1:]) for row in rows if row[0] in runs]
        return sorted(points, key=lambda point: point.run.time)

    def details(self, series: Series, point: Point) -> Details:
        query = (
            "SELECT details.*, checked, causes, ifnull(missing, ''), ifnull(baseline_commit, '') "
            "FROM details LEFT JOIN explanations USING (run, series) "
            "LEFT JOIN failures USING (run, series) WHERE run = ? AND series = ?"
        )
        found = (
            self._db.execute(query, (point.run.id, m)).fetchone() for m in series.members[::-1]
        )
        row = next(filter(None, found))
        low, high, method, size, message, reproduce, samples, checked, text, *failure = row[2:]
        if checked is None:
            # For what earlier versions saved, the message tells. Other tools name no driver.
            unverified = f"{UNVERIFIED}: " in message or (point.time_ns and not point.run.driver)
            checked = Checked.NONE if unverified else Checked.HOST
        causes = (
            documents.parse(_Causes, text, "the history", versioned=False).causes if text else []
        )
        check = Checked(checked) if checked else None
        return Details(
            low, high, method, size, message, reproduce, samples, check, causes, *failure
        )

    def summary_of(self, number: int) -> RunSummary | None:
        query = (
            "SELECT runs.*, min(site), min(device), min(source), count(series) FROM runs "
            "LEFT JOIN details ON run = runs.id LEFT JOIN series ON series = series.id "
            "WHERE runs.id = ? GROUP BY runs.id"
        )
        row = self._db.execute(query, (number,)).fetchone()
        return row and RunSummary(Run(*row[:6]), row[6] or "", row[7] or "", row[8] or "", row[9])

    def remove_runs(self, numbers: list[int]) -> None:
        """All or nothing."""
        own = "SELECT series FROM details WHERE run = :run"
        with self._db:
            for number in numbers:
                for statement in (
                    f"DELETE FROM points WHERE run = :run AND series IN ({own})",
                    "DELETE FROM details WHERE run = :run",
                    "DELETE FROM explanations WHERE run = :run",
                    "DELETE FROM failures WHERE run = :run",
                    "DELETE FROM runs WHERE id = :run",
                ):
                    self._db.execute(statement, {"run": number})
            unused = "NOT EXISTS (SELECT 1 FROM points WHERE points.series = series.id)"
            self._db.execute(f"DELETE FROM series WHERE {unused}")
            self._db.execute("DELETE FROM expected WHERE series NOT IN (SELECT id FROM series)")

    def sites(self) -> list[str]:
        """As they were saved, before any were joined."""
        return [site for (site,) in self._db.execute("SELECT DISTINCT site FROM series")]

    def join_sites(self, pattern: str, site: str) -> None:
        """For runs to come as well. The runs keep their own sites, so it can be undone."""
        with self._db:
            self._write("INSERT OR REPLACE INTO joined_sites VALUES (?, ?)", pattern, site)

    def separate_sites(self, site: str) -> bool:
        """Returns whether any had been joined under that name."""
        with self._db:
            return self._write("DELETE FROM joined_sites WHERE site = ?", site).rowcount > 0

    def expected(self) -> list[Expected]:
        return [Expected(*row) for row in self._db.execute("SELECT * FROM expected")]

    def change_expected(self, added: Iterable[Expected], removed: Iterable[Expected]) -> None:
        where = "series = ? AND earliest = ? AND latest = ?"
        with self._db:
            for mark in removed:
                self._write(f"DELETE FROM expected WHERE {where}", *mark[:3])
            for mark in added:
                self._write("INSERT INTO expected VALUES (?, ?, ?, ?, ?)", *mark)


def _prepare(db: sqlite3.Connection, path: object, create: bool, change: bool) -> None:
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
    present = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    # A reader leaves the file as it is.
    begin, kind = ("BEGIN IMMEDIATE", "TABLE") if create or change else ("BEGIN", "TEMP TABLE")
    missing = {name: columns for name, columns in ADDED_TABLES.items() if name not in present}
    if script := "".join(f"CREATE {kind} IF NOT EXISTS {n} ({c}); " for n, c in missing.items()):
        db.executescript(f"{begin}; {script}COMMIT;")


@contextmanager
def opened(path: Path, *, create: bool = False, change: bool = False) -> Iterator[History]:
    """Whoever will write says so: `create` if the file need not exist, else `change`."""
    if not (create or path.exists()):
        raise UsageError(f"there is no history at {path}; `nightly` or `check --save` starts one")
    if create or change:
        files.require_writable(path)
        with files.writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, BUSY_SECONDS, isolation_level="IMMEDIATE")) as db:
            _prepare(db, path, create, change)
            yield History(db)
    except sqlite3.Error as error:
        raise UsageError(f"{path}: {error}") from None


@contextmanager
def in_memory() -> Iterator[History]:
    with closing(sqlite3.connect(":memory:")) as db:
        _prepare(db, "memory", create=True, change=True)
        yield History(db)
