"""The built-in kernels beside their peers and floors."""

from clperf.model.sizes import show_size
from clperf.model.units import duration
from clperf.reporters import terminal
from clperf.studies.speed_floors import StandingsFile
from clperf.system.console import say


def show(report: StandingsFile) -> None:
    rows = [
        [
            row.work,
            show_size(row.size),
            duration(row.time_ns),
            row.peer,
            duration(row.peer_ns),
            f"{row.share:.3f}",
            f"{min(row.shares):.2f}-{max(row.shares):.2f}",
            f"{row.least:.2f}",
            "met" if row.share >= row.least else "short",
        ]
        for row in report.standings
    ]
    say(f"{report.device.name}, driver {report.device.driver}")
    headings = [
        "work",
        ">size",
        ">tuned",
        "peer",
        ">peer's time",
        ">speed",
        ">range",
        ">target",
        "",
    ]
    terminal.table(headings, rows)
