"""The built-in kernels beside their peers and floors."""

from clperf.model.sizes import show_size
from clperf.model.units import duration
from clperf.reporters import terminal
from clperf.studies.speed_floors import Standing, StandingsFile
from clperf.system.console import say


def _table(standings: list[Standing], size_heading: str) -> None:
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
        for row in standings
    ]
    headings = [
        "work",
        f">{size_heading}",
        ">tuned",
        "peer",
        ">peer's time",
        ">speed",
        ">range",
        ">target",
        "",
    ]
    terminal.table(headings, rows)


def show(report: StandingsFile) -> None:
    say(f"{report.device.name}, driver {report.device.driver}")
    _table(report.at_fixed_sizes(), "size")
    if sweeps := report.sweeps().values():
        sizes = sorted({row.size for sweep in sweeps for row in sweep})
        say(f"\nOver {len(sizes)} sizes from {show_size(sizes[0])} to {show_size(sizes[-1])}")
        _table([min(sweep, key=lambda row: row.share) for sweep in sweeps], "worst size")
