"""Times the report on a made-up history: ten years of 500 cases on three nodes.

Every case has noise that wanders, a step about once a year, and a new baseline after each step.
"""

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "perf/python"))

from clperf.store import history  # noqa: E402

NIGHTS, CASES, NODES = 3650, 500, 3


def fill(path: Path) -> None:
    """The last night is set aside in tables of its own."""
    random, start = np.random.default_rng(1), time.time() - (NIGHTS + 1) * 86_400
    with history.opened(path, create=True), closing(sqlite3.connect(path)) as db, db:
        for run in range((NIGHTS + 1) * NODES):
            row = run + 1, start + run // NODES * 86_400, f"{run // NODES:04x}" * 10
            db.execute("INSERT INTO runs VALUES (?, ?, ?, 0, '1.0', NULL)", row)
        for series in range(CASES * NODES):
            case, node = divmod(series, NODES)
            names = series, f"work{case // 10}/tuned/float/{1024 << case % 10}", f"node{node}"
            db.execute("INSERT INTO series VALUES (?, ?, ?, 'card', 'Card', 'check', '')", names)
            code = np.random.default_rng(case)
            stepped = code.random(NIGHTS + 1) < 1 / 365
            levels = np.cumsum(stepped * code.normal(0, 0.1, NIGHTS + 1))
            noise = lfilter([1], [1, -0.5], random.normal(0, 0.017, NIGHTS + 1))
            runs = range(node + 1, (NIGHTS + 1) * NODES + 1, NODES)
            columns = 1e5 * np.exp(levels + noise), random.normal(1, 0.005, NIGHTS + 1)
            rows = zip(runs, *map(list, columns), map(str, np.cumsum(stepped)), strict=True)
            db.executemany(f"INSERT INTO points VALUES ({series}, ?, 'pass', ?, ?, ?)", rows)
        last = NIGHTS * NODES
        details = "run, series, 0.99, 1.01, 'lockstep', 0, '', '', '[]'"
        db.execute(f"INSERT INTO details SELECT {details} FROM points WHERE run > {last - NODES}")
        db.execute(f"CREATE TABLE last_night AS SELECT * FROM runs WHERE id > {last}")
        db.execute(f"DELETE FROM runs WHERE id > {last}")


def timed(what: str, *words: str | Path) -> None:
    began = time.monotonic()
    child = subprocess.Popen([sys.executable, ROOT / "perf.py", *words], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    assert status == 0
    seconds = f"{time.monotonic() - began:.1f} s ({used.ru_utime + used.ru_stime:.1f} s of CPU)"
    print(f"{what}: {seconds}, {used.ru_maxrss >> 10} MiB")


def measure(folder: Path) -> None:
    file = folder / "history.sqlite"
    fill(file)
    timed("the first report", "report", "--history", file, "-o", folder / "site")
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("INSERT INTO runs SELECT * FROM last_night")
    timed("the report a night later", "report", "--history", file, "-o", folder / "site")
    timed("history", "history", "--history", file)
    timed("history --since 90d", "history", "--history", file, "--since", "90d")
    timed("history CASE", "history", "--history", file, "work7/tuned/float/1024")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
