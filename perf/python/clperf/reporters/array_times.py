"""Array operations on each device, beside NumPy."""

from clperf.model.cases import Case
from clperf.model.results import Result, ResultFile
from clperf.model.sizes import show_size
from clperf.reporters import terminal
from clperf.reporters.results import show_remarks
from clperf.studies.array_table import wins_from
from clperf.system.console import say


def _row(own: dict[int, Result], numpy: dict[int, Result], sizes: list[int]) -> list[str]:
    speed_ups = {n: numpy[n].best_ns / r.best_ns for n, r in own.items() if r.ok and numpy[n].ok}
    cells = [
        (own[n].brief if n in own else "") + (f" ({speed_ups[n]:.2f}x)" if n in speed_ups else "")
        for n in sizes
    ]
    return [*cells, wins_from(speed_ups)]


def show(runs: list[ResultFile]) -> None:
    def times(run: ResultFile, op: str, variant: str) -> dict[int, Result]:
        return {r.size: r for r in run.results if (r.params["op"], r.variant) == (op, variant)}

    if not runs:
        return
    cases = [Case.parse(result.case) for result in runs[0].results]
    sizes, rows = sorted({case.size for case in cases}), []
    for op in dict.fromkeys(dict(case.params)["op"] for case in cases):
        numpy = times(runs[0], op, "numpy")
        rows.append([op, "NumPy", *(numpy[size].brief for size in sizes), ""])
        rows += [["", r.device.index, *_row(times(r, op, "tuned"), numpy, sizes)] for r in runs]
    for run in runs:
        say(f"{run.device.index}: {run.device.name}")
    say("float32; host clock, completion included; in brackets, the speed-up over NumPy")
    terminal.table(["operation", "on", *(f">n = {show_size(n)}" for n in sizes), "wins from"], rows)
    for run in runs:
        show_remarks(run)
