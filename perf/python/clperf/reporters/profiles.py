"""A profile for the terminal, and its calls as a trace in the JSON format that Perfetto opens."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from clperf.model.profiles import CallKind, KernelProfile, Profile, Span
from clperf.model.units import amount_of_bytes, duration
from clperf.reporters import terminal
from clperf.system import files
from clperf.system.console import say


def _geometry(kernel: KernelProfile) -> list[str]:
    main, *others = kernel.geometries
    global_size, local_size = ("x".join(map(str, s)) for s in (main.global_size, main.local_size))
    more = f" and {len(others)} more" if others else ""
    return [global_size + more if global_size else "many", local_size or "any"]


def show(profile: Profile) -> None:
    def share(nanoseconds: float) -> str:
        return f"{nanoseconds / profile.total_ns:.1%}"

    where = f" on {' and '.join(profile.devices)}" if profile.devices else ""
    processes = f", in {profile.processes} processes" if profile.processes > 1 else ""
    say(f"{duration(profile.total_ns)}{where}{processes}\n")
    kernels = [
        [
            name,
            str(kernel.launches),
            duration(kernel.device_ns),
            share(kernel.device_ns),
            duration(kernel.device_ns / max(kernel.launches - kernel.untimed, 1)),
            *_geometry(kernel),
        ]
        for name, kernel in profile.kernels.items()
    ]
    if kernels:
        headings = ["kernel", ">launches", ">on device", ">share", ">each", "global", "local"]
        terminal.table(headings, kernels)
        say()
    calls = [
        [
            kind,
            str(each.count),
            duration(each.host_ns),
            share(each.host_ns),
            duration(each.device_ns or None),
            amount_of_bytes(each.bytes) if each.bytes else "",
            str(each.blocking) if each.blocking and kind is not CallKind.WAIT else "",
        ]
        for kind, each in sorted(profile.calls.items(), key=lambda item: -item[1].host_ns)
        if each.count
    ]
    outside = ["outside OpenCL", "", duration(profile.host_ns), share(profile.host_ns), "", "", ""]
    headings = ["call", ">count", ">on host", ">share", ">on device", ">bytes", ">blocking"]
    terminal.table(headings, [*calls, outside])
    for name, kernel in profile.kernels.items():
        if kernel.untimed:
            say(f"note: {kernel.untimed} launches of {name} have no time; it may have ended first")


def _events(spans: Iterable[Span]) -> Iterator[dict[str, object]]:
    """Bars on one track must not overlap, so a queue whose commands do gets further tracks."""
    ends: dict[tuple[int, int, bool], list[int]] = {}
    tracks: dict[object, int] = {}
    ordered = sorted(spans, key=lambda span: span.start_ns)
    for span in ordered:
        owner = span.process, span.track, span.on_device
        lanes = ends.setdefault(owner, [])
        lane = next((i for i, end in enumerate(lanes) if end <= span.start_ns), len(lanes))
        lanes[lane : lane + 1] = [span.start_ns + span.duration_ns]
        is_new = (owner, lane) not in tracks
        place = {"pid": span.process, "tid": tracks.setdefault((owner, lane), len(tracks) + 1)}
        if is_new:
            queues = [key for key in ends if key[2]]
            name = f"queue {queues.index(owner) + 1}" if span.on_device else f"thread {span.track}"
            yield {"ph": "M", "name": "thread_name", **place, "args": {"name": name}}
        yield {
            "ph": "X",
            "name": span.name,
            "cat": "device" if span.on_device else "host",
            **place,
            "ts": (span.start_ns - ordered[0].start_ns) / 1e3,
            "dur": span.duration_ns / 1e3,
        }


def write_trace(spans: Iterable[Span], path: Path) -> None:
    events = ",\n".join(map(json.dumps, _events(spans)))
    files.write_atomically(path, f'{{"displayTimeUnit": "ns", "traceEvents": [\n{events}\n]}}\n')
