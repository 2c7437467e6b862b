"""What the readers of other tools' result files share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from clperf.model.devices import Device
from clperf.model.results import Outcome, Result, ResultFile, Summary, require_plausible


def untimed(name: str, outcome: Outcome, message: str) -> Result:
    return Result(name, name.split("/")[0], "", "", 0, {}, outcome, message)


def timed(name: str, times: list[float], summary: Summary | None = None) -> Result:
    """A time of 0 is what a benchmark gives when the compiler has removed its work."""
    if not times:
        return untimed(name, Outcome.BROKEN, "the file gives it no time that clperf can read")
    try:
        require_plausible(times)
    except ValueError as error:
        return untimed(name, Outcome.BROKEN, f"the file's time for it cannot be judged: {error}")
    return replace(
        untimed(name, Outcome.SKIPPED, ""),
        outcome=Outcome.OK,
        min_ns=min(times),
        samples_ns=times,
        summary=summary,
        verified=False,
    )


def numbered(names: Iterable[str]) -> Iterator[str]:
    """Keeps apart benchmarks that share a name, by their order."""
    seen = Counter[str]()
    for name in names:
        seen[name] += 1
        yield f"{name} #{seen[name]}" if seen[name] > 1 else name


def as_file(device: Device, results: list[Result], time: float | None) -> ResultFile:
    notes = [f"clperf has not verified {device.platform}'s results"]
    return ResultFile(device, results, notes=notes, time=time)
