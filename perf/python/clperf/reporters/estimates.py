"""What the model counted on each line of a kernel, and what bounds it."""

import itertools
from collections import Counter

from clperf.model.cards import Work
from clperf.model.estimates import Estimate, KernelEstimate, Seen, summed
from clperf.model.units import amount_of_bytes, duration, significant
from clperf.reporters import terminal
from clperf.system.console import say

MOST_KERNELS, LONGEST_TEXT = 5, 50
HEADINGS = [
    "line",
    ">instructions",
    ">lanes",
    ">requests",
    ">sectors",
    ">bank passes",
    ">atomics",
    ">waits",
    "source",
]


def _per(counts: Counter[str], kinds: list[str], whole: float) -> str:
    amount = sum(counts[kind] for kind in kinds)
    return significant(amount / whole) if amount and whole else ""


def _show_kernel(kernel: KernelEstimate) -> None:
    launches, counts = kernel.launches, kernel.launches.counts
    bounds = sorted(kernel.bounds.items(), key=lambda each: -each[1])[:3]
    registers = f", {launches.registers} registers" if launches.registers else ""
    say(
        f"{launches.kernel}: {launches.times} x {duration(kernel.each_ns)}, bound by "
        + ", then ".join(f"{bound} ({duration(ns)})" for bound, ns in bounds)
    )
    say(
        f"{kernel.warps} warps on a unit{registers}; "
        f"{amount_of_bytes(round(sum(kernel.memory_bytes.values())))} to and from memory; "
        f"{counts.sampled} of {launches.groups} groups were simulated"
    )
    waits, rows = summed(counts.lines)[Seen.WAIT_NS], []
    for place, alike in itertools.groupby(counts.lines, lambda line: line.place):
        own = summed(lines := list(alike))
        rows.append(
            [
                place,
                _per(own, [Seen.EXECUTION], kernel.all_warps),
                _per(own, [Seen.LANE], own[Seen.EXECUTION]),
                _per(own, [Seen.REQUEST], kernel.all_warps),
                _per(own, [Seen.SECTOR], kernel.all_warps),
                _per(own, [Work.LOCAL_PASS, Work.CONSTANT_PASS], kernel.all_warps),
                _per(own, [Work.ATOMIC, Work.LOCAL_ATOMIC], kernel.all_warps),
                f"{own[Seen.WAIT_NS] / waits:.0%}" if waits else "",
                lines[0].text[:LONGEST_TEXT],
            ]
        )
    terminal.table(HEADINGS, rows)


def show(estimate: Estimate) -> None:
    for kernel in sorted(estimate.kernels, key=lambda each: -each.ns)[:MOST_KERNELS]:
        _show_kernel(kernel)
    say("counts are for one warp; lanes are its work-items that take part in an instruction")
