"""All that is known of both sides of a case, for `explain`."""

import dataclasses
import difflib

from clperf.diagnosis.diagnosis import Dossier
from clperf.explain import kernels
from clperf.explain.evidence import Evidence
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.causes import Compiled
from clperf.reporters import estimates, profiles, terminal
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
    before, after = (side.assembly[name].splitlines() for side in (old, new))
    say(
        "\n".join(difflib.unified_diff(before, after, "A", "B", lineterm=""))
        or "its instructions are the same"
    )


def show_all(dossiers: list[Dossier], *, assembly: bool) -> None:
    """An application's profile has those of its kernels in it."""
    cases = {Case.parse(dossier.case): dossier for dossier in dossiers}
    for case, dossier in cases.items():
        if parts.part_of(case) and parts.whole_of(case) in cases:
            continue
        for label, side in (("A", dossier.old), ("B", dossier.new)):
            say(f"\n{dossier.case}, side {label}")
            profiles.show(side.profile)
        for name in {**dossier.new.profile.kernels, **dossier.old.profile.kernels}:
            _show_kernel(dossier, name, assembly=assembly)
        for label, estimate in zip("AB", dossier.estimates, strict=False):
            say(f"\n{dossier.case}, side {label}: estimates for the {estimate.card}")
            estimates.show(estimate)
