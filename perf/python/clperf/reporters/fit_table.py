"""Fitted latencies and bandwidths."""

from clperf.model.units import duration, significant
from clperf.reporters import terminal
from clperf.studies.fitting import Fit


def show(fits: list[Fit]) -> None:
    rows = [
        [
            fit.name,
            duration(fit.latency_ns),
            " - ".join(map(duration, fit.latency_interval)),
            significant(fit.gb_per_s) if fit.gb_per_s else "no growth",
            " - ".join(map(significant, fit.gb_per_s_interval or [])),
            str(fit.trials),
        ]
        for fit in fits
    ]
    interval = ">95% interval"
    terminal.table(["series", ">latency", interval, ">GB/s", interval, ">trials"], rows)
