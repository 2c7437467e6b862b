"""Histories with known contents."""

import random

from clperf.model.devices import Device
from clperf.model.results import Commit
from clperf.model.verdicts import Finding, Method, Verdict, VerdictFile
from clperf.store import history

CARD = Device("card", "Card", "platform", "1.0", "gpu", site="node1")
START, DAY = 1_700_000_000, 86_400


def commit_of(night):
    return f"{night:04x}" * 10


def reproduction(name):
    workload, variant, element, size, *_ = name.split("/")
    return f"perf.py check {workload} --variant {variant} --type {element} --sizes {size}"


def add_nights(path, nights, cases, device=lambda night: CARD, noise=0.005):
    """`cases` gives, for each name, a function from the night to (code factor, machine factor)."""
    jitter = random.Random(device(0).site)
    with history.opened(path, create=True) as store:
        for night in range(nights):
            card, verdicts = device(night), []
            for name, factors in cases.items():
                code, machine = factors(night)
                size, ratio = int(name.split("/")[3]), code * jitter.gauss(1, noise)
                slower = ratio > 1.05
                verdicts.append(
                    Verdict(
                        name,
                        Finding.SLOWER if slower else Finding.PASS,
                        ratio,
                        [ratio - 0.01, ratio + 0.01],
                        Method.LOCKSTEP,
                        device=card.key,
                        time_ns=(4000 + size / 500) * code * machine * jitter.gauss(1, noise),
                        bytes=8 * size,
                        reproduce=reproduction(name) if slower else "",
                        minima_ns=[1.0] * 4,
                    )
                )
            checked = VerdictFile(verdicts, [], {card.key: card}, Commit(commit_of(night)))
            store.add_verdicts(checked, START + night * DAY, {card.key: 4e12})


def steady(_night):
    return 1, 1
