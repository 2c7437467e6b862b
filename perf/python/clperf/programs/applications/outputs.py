"""Hands an application's outputs to the gate, and holds them to the reference's."""

import filecmp
import hashlib
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from clperf.model.job import Job
from clperf.model.outputs import TOO_WIDE, Checked, Output
from clperf.programs.applications.description import Application, Listed
from clperf.programs.applications.place import Place
from clperf.system import files


@dataclass(frozen=True)
class Check:
    listed: list[Output] = field(default_factory=list)
    checked: Checked = Checked.NONE
    mismatch: str = ""


def _index_of(folder: Path, index: Path) -> Path:
    """A folder counts as the list of its files, with a hash of each."""
    with index.open("wb") as lines:
        for path in filter(Path.is_file, sorted(folder.rglob("*"))):
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
            lines.write(os.fsencode(f"{path.relative_to(folder)} {digest}\n"))
    return index


def _difference(listed: Listed, found: Path, expected: Path) -> str:
    if filecmp.cmp(found, expected, shallow=False):
        return ""
    # NumPy comes with it.
    from clperf.programs.applications.differences import between

    return between(listed, found, expected)


def _why_blank(listed: Listed, found: Path) -> str:
    if not found.stat().st_size:
        return "empty"
    if not (listed.rtol or listed.atol):
        return ""
    from clperf.programs.applications.differences import accepts_a_constant

    return TOO_WIDE if accepts_a_constant(listed, found) else ""


def check(application: Application, place: Place, job: Job) -> Check:
    outputs, mismatches, compared = [], [], 0
    for number, listed in enumerate(application.outputs):
        found = place.output(number, listed.path)
        if found.is_dir():
            found = _index_of(found, place.folder / f"index-{number}")
            listed = Listed(listed.path)
        if not found.is_file():
            mismatches.append(f"it did not write its output {listed.path}")
            continue
        blank = _why_blank(listed, found)
        outputs.append(Output(listed.path, "a file", listed.exact, blank))
        if job.leaves_outputs_in:
            with files.writing(job.leaves_outputs_in):
                shutil.copyfile(found, job.leaves_outputs_in / str(number))
        if job.expected_outputs and (expected := job.expected_outputs / str(number)).exists():
            compared += not blank
            if difference := _difference(listed, found, expected):
                mismatches.append(f"{listed.path} is not the reference's: {difference}")
    checked = Checked.REFERENCE if compared or mismatches else Checked.NONE
    return Check(outputs, checked, "; ".join(mismatches))
