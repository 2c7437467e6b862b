"""The table of memory layouts."""

import statistics

from clperf.model.results import Result, ResultFile
from clperf.model.units import significant
from clperf.reporters import terminal
from clperf.reporters.results import show_remarks
from clperf.system.console import say


def access_of(result: Result) -> str:
    return result.params.get("access", "copy")


def layout_of(result: Result) -> str:
    """What tells kernels of one access and type apart."""
    words = [
        value if name in ("element", "layout") else f"{name}={value}"
        for name, value in result.params.items()
        if name not in ("access", "transfer")
    ]
    return " ".join(words) or "clEnqueueCopyBuffer"


def relative_error(result: Result) -> float:
    """The trials' standard deviation over their mean."""
    samples = result.samples(result.best_clock)
    return statistics.pstdev(samples) / statistics.fmean(samples)


def show(run: ResultFile) -> None:
    say(f"{run.device.name} ({run.device.index})")
    rows = [
        [f"{access_of(r)} {r.type} {layout_of(r)}"]
        + (
            [
                str(r.bytes),
                f"{r.best_ns:.0f}",
                f"{relative_error(r):.1%}",
                significant(r.bytes_per_ns),
            ]
            if r.ok
            else ["", "", "", r.outcome]
        )
        for r in run.results
    ]
    terminal.table(["kernel", ">bytes", ">nanoseconds", ">rel. error", ">GB/s"], rows)
    show_remarks(run)
