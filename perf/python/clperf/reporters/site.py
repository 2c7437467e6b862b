"""The report as files: index.html, and a script of data for each series, loaded when it is shown.

Scripts, unlike fetched JSON, load from disk.
"""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import jinja2

from clperf.model.units import duration
from clperf.store.history import History
from clperf.system import files
from clperf.trends import report_data
from clperf.trends.report_data import Entry
from clperf.trends.series_changes import day

TEMPLATES = Path(__file__).with_name("templates")
MOST_CHANGES = 300


def _script(entry: Entry) -> str:
    data = {
        "runs": [point.run.id for point in entry.points],
        "times": [point.time_ns and float(f"{point.time_ns:.5g}") for point in entry.points],
        "ratios": [point.ratio and round(point.ratio, 4) for point in entry.points],
        "flagged": {
            index: point.verdict
            for index, point in enumerate(entry.points)
            if point.verdict in report_data.NEEDS_ATTENTION
        },
        "changes": [asdict(trend) for trend in entry.trends],
    }
    return f"clperf.loaded({entry.series.id}, {json.dumps(data, separators=(',', ':'))});\n"


def write(store: History, folder: Path) -> Path:
    """Returns the page to open."""
    page = folder / "index.html"
    files.require_writable(page)
    shown = report_data.make(store)
    with files.writing(folder / "series"):
        (folder / "series").mkdir(parents=True, exist_ok=True)
        for entry in shown.entries:
            (folder / "series" / f"{entry.series.id}.js").write_text(_script(entry))
    for name in ("report.css", "charts.js", "report.js"):
        files.write_atomically(folder / name, (TEMPLATES / name).read_bytes())

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"duration": duration, "day": day}
    runs = {point.run for entry in shown.entries for point in entry.points}
    html = environment.get_template("index.html").render(
        digest=shown,
        latest=max(runs, key=lambda run: run.time, default=None),
        tally=Counter(entry.latest.verdict for entry in shown.entries),
        most_changes=MOST_CHANGES,
        data={
            "runs": {run.id: [round(run.time), run.commit[:10], run.driver] for run in runs},
            "sweeps": [asdict(sweep) for sweep in shown.sweeps],
        },
    )
    files.write_atomically(page, html)
    return page
