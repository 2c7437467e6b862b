"""Runs an application while the layer takes a digest of every launch's memory."""

import struct
from collections import Counter
from contextlib import closing

from clperf.model.digests import Digest, DigestedLaunch
from clperf.model.job import Job
from clperf.programs.applications.place import Place
from clperf.programs.applications.warm_up import WarmUp
from clperf.programs.ledger import Entry, as_bytes, as_text

_BY_VALUE = 0x119E  # CL_KERNEL_ARG_ADDRESS_PRIVATE


def _of_memory(entries: list[Entry], names: list[str]) -> dict[str, Digest]:
    return {
        names[each["index"]]: Digest(
            str(each["hash"]),
            struct.unpack("d", as_bytes(each["sum"]))[0] if "sum" in each else None,
        )
        for each in entries
    }


def of_run(warm_up: WarmUp, job: Job) -> list[DigestedLaunch]:
    """It starts with no cache, as a capture does. Raises ClperfError."""
    with closing(warm_up.run(job, Place(), settings=["CLPERF_DIGESTS=1"])) as run:
        run.run_on()
    launches, counts = [], Counter[str]()
    for entry in run.ledger.entries("digested"):
        kernel, arguments = as_text(entry["digested"]), entry["arguments"]
        counts[kernel] += 1
        names = [as_text(each["name"]) for each in arguments]
        values = {
            name: Digest(each["value"])
            for name, each in zip(names, arguments, strict=True)
            if each["space"] == _BY_VALUE and "sampler" not in each
        }
        given, left = (_of_memory(entry[moment], names) for moment in ("before", "after"))
        launches.append(DigestedLaunch(kernel, counts[kernel], values | given, left))
    return launches
