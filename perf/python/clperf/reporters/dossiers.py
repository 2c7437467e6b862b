"""All that is known of both sides of a case, for `explain`."""

import dataclasses
import difflib

from clperf.explain import kernels
from clperf.explain.evidence import Evidence
from clperf.gate.diagnosis import Dossier
from clperf.model.causes import Compiled
from clperf.reporters import profiles, terminal
from clperf.system.console import say

_LABELS = [
    "registers",
    "bytes spilt",
    "bytes of stack",
    "bytes of local memory",
    "largest work-group",
    "bits in a vector",
]


def _told(side: Evidence, name: str) -> list[str]:
    """What the driver does not tell is left empty."""
    values = dataclasses.astuple(side.compiled.get(name, Compiled()))
    options = (
        " ".join(kernels.options_of(side.profile.kernels[name]))
        if name in side.profile.kernels
        else ""
    )
    return [*("" if value is None else str(value) for value in values), options]


def _show_kernel(dossier: Dossier, name: str, *, assembly: bool) -> None:
    old, new = dossier.old, dossier.new
    rows = zip([*_LABELS, "options"], _told(old, name), _told(new, name), strict=True)
    say()
    terminal.table([name, "A", "B"], [list(row) for row in rows if any(row[1:])])
    if name in old.profile.kernels and name in new.profile.kernels:
        for line in kernels.changed_lines(old, new, name, name, most=None):
            say(line)
    if not assembly:
        return
    if name not in old.assembly or name not in new.assembly:
        say("the driver does not give its instructions on both sides")
        return
    texts = (side.assembly[name].splitlines() for side in (old, new))
    say(
        "\n".join(difflib.unified_diff(*texts, "A", "B", lineterm=""))
        or "its instructions are the same"
    )


def show(dossier: Dossier, *, assembly: bool) -> None:
    for label, side in (("A", dossier.old), ("B", dossier.new)):
        say(f"\n{dossier.case}, side {label}")
        profiles.show(side.profile)
    for name in {**dossier.new.profile.kernels, **dossier.old.profile.kernels}:
        _show_kernel(dossier, name, assembly=assembly)
