"""OpenCL's speed-up over the host, as heat maps by points and dimensions."""

import math
from pathlib import Path

from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from clperf.model.sizes import show_size
from clperf.reporters import figures
from clperf.studies.grids import Grids

SCOPES = {"perf": "perf: the whole call", "process": "process: the computation alone"}


def write(grids: Grids, title: str, path: Path) -> None:
    columns, rows = len(grids.dimensions), len(grids.points)
    figure = Figure(figsize=(max(9, 3 + 1.2 * columns), 2 + 0.32 * rows), layout="constrained")
    figure.suptitle(figures.plain(title))
    speed_ups = {scope: grids.speed_ups(scope) for scope in SCOPES}
    reach = max([2, *(max(v, 1 / v) for cells in speed_ups.values() for v in cells.values())])
    panels = figure.subplots(1, 2, sharey=True)
    for (scope, cells), axes in zip(speed_ups.items(), panels, strict=True):
        table = [[cells.get((n, d), math.nan) for d in grids.dimensions] for n in grids.points]
        image = axes.imshow(
            table, cmap="RdBu", norm=LogNorm(1 / reach, reach), origin="lower", aspect="auto"
        )
        for (n, d), value in cells.items():
            axes.text(
                grids.dimensions.index(d),
                grids.points.index(n),
                f"{value:.0f}" if value >= 10 else f"{value:.2g}",
                color="white" if max(value, 1 / value) > reach**0.6 else "black",
                fontsize=8,
                ha="center",
                va="center",
            )
        axes.set_xticks(range(columns), map(str, grids.dimensions))
        axes.set_yticks(range(rows), map(show_size, grids.points))
        axes.set(title=SCOPES[scope], xlabel="d")
    panels[0].set_ylabel("n")
    figure.colorbar(image, ax=panels, label="host's time over OpenCL's")
    figures.save(figure, path)
