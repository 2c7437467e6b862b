"""An audit's rates, beside those of other tools' rules."""

from clperf.audit.run import AuditFile
from clperf.audit.subject import Rate, Row
from clperf.reporters import terminal
from clperf.system.console import say


def _percent(rate: Rate) -> str:
    return f"{rate.count / rate.total:.1%}"


def show(audit: AuditFile) -> None:
    def work(row: Row) -> str:
        return f"+{100 * row.slowdown:g}%" if row.slowdown else "unchanged"

    ours = [
        [
            work(row),
            f"{row.median_ratio:.3f}",
            f"{row.slower.count}/{row.slower.total}",
            _percent(row.slower),
            "{:.1%}-{:.1%}".format(*row.slower.interval),
            _percent(row.inconclusive),
            _percent(row.drift),
            f"{row.failed.count}/{row.failed.total}",
            f"{row.mean_seconds:.2f} s",
        ]
        for row in audit.rows
    ]
    say(f"{audit.device.name}: `slower` is a false alarm in the first row, a detection below it")
    rates = [
        ">slower",
        ">rate",
        ">95% interval",
        ">inconclusive",
        ">drift",
        ">failed",
        ">mean time",
    ]
    terminal.table(["work", ">median ratio", *rates], ours)
    names = list(dict.fromkeys(name for row in audit.rows for name in row.rivals))
    theirs = [
        [work(row), *(_percent(row.rivals[name]) if name in row.rivals else "" for name in names)]
        for row in audit.rows
    ]
    if names:
        say("\nHow often other tools' rules say slower, on the same samples:")
        terminal.table(["work", *(f">{name}" for name in names)], theirs)
    for note in audit.notes:
        say(f"note: {note}")
