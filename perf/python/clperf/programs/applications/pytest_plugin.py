"""A plug-in that tells clperf where each test begins and ends; see suites.py.

It runs in the user's Python and pytest, which may be old, and where clperf is not installed.
"""

from __future__ import annotations

import gc
import os
import time
from collections.abc import Iterator
from typing import Any

import pytest


class Marks:
    def __init__(self, left_out: str) -> None:
        with open(left_out, encoding="utf-8") as names:
            self._left_out = set(names.read().split("\n"))
        self._turns = os.open(os.environ["CLPERF_TURNS"], os.O_RDONLY)
        self._pauses = os.open(os.environ["CLPERF_PAUSES"], os.O_WRONLY)
        self._reports: list[Any] = []
        self._collecting_ns = 0
        gc.callbacks.append(self._time_collector)

    def _time_collector(self, phase: str, info: object) -> None:
        self._collecting_ns += time.monotonic_ns() if phase == "stop" else -time.monotonic_ns()

    @staticmethod
    def _plain(text: object) -> str:
        return " ".join(str(text).split()).encode(errors="replace").decode()

    def _mark(self, sign: str, *fields: object) -> None:
        os.write(self._pauses, (sign + "\t".join(map(self._plain, fields)) + "\n").encode())
        os.read(self._turns, 1)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if self._plain(item.nodeid) not in self._left_out]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Iterator[None]:
        self._mark("(", "")
        yield
        self._mark(")", "", 0)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Iterator[None]:
        """Any edit can move a collection of garbage into another test, so that is left out."""
        self._mark("(", item.nodeid)
        before = self._collecting_ns
        yield
        self._mark(")", item.nodeid, self._collecting_ns - before)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        reports, self._reports = self._reports, []
        failures = [report.longrepr for report in reports if report.failed]
        if failures:
            complaint = getattr(getattr(failures[0], "reprcrash", None), "message", failures[0])
            self._mark("=", nodeid, "failed", str(complaint)[:300])
        else:
            self._mark("=", nodeid, "skipped" if any(r.skipped for r in reports) else "passed", "")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: Any) -> None:
    """Every test runs, one at a time. A pytest that a test starts is only a part of that test."""
    left_out = os.environ.pop("CLPERF_LEFT_OUT", None)
    if left_out:
        vars(config.option).update(maxfail=0, numprocesses=0, dist="no", tx=[])
        config.pluginmanager.register(Marks(left_out))
