"""`init` for a kernel, from its source to the manifest's file."""

import re
from dataclasses import dataclass
from pathlib import Path

from clperf.drafting import guesses, hints, macros
from clperf.drafting.bench import Bench
from clperf.drafting.draft import Draft
from clperf.drafting.search import Search, Setback
from clperf.drafting.signatures import Source
from clperf.model.errors import UsageError
from clperf.project.build import Build
from clperf.system import files, locks
from clperf.system.console import Progress

# A first launch can take several times as long to compile as the source took to build.
LEAST_TRIAL_SECONDS, BUILDS_IN_A_TRIAL = 8, 6

_MANIFEST_KEY = re.compile(rb"(?im)^\s*(source|kernel|command)\s*=")


@dataclass(frozen=True)
class Written:
    path: Path
    guessed_macros: dict[str, str]
    problem: str
    """Empty if the draft ran; else what the kernel did, and what to edit."""


def require_free(output: Path, *, overwrite: bool) -> None:
    if output.suffix.lower() != ".toml":
        raise UsageError(f"a manifest's name ends in .toml, and {output} does not")
    if output.exists() and not overwrite:
        raise UsageError(f"{output} exists; --force overwrites it")
    if output.is_file() and output.stat().st_size and not _MANIFEST_KEY.search(output.read_bytes()):
        raise UsageError(f"{output} is not a manifest, so --force does not overwrite it")
    files.require_writable(output)


def write_draft(
    source: Source,
    name: str | None,
    output: Path | None,
    build: Build,
    device: str | None,
    *,
    overwrite: bool,
) -> Written:
    """Without a `device`, the trials run on a CPU if there is one. There a kernel that goes wrong
    harms nothing, and shows how large its buffers have to be."""
    source.text()
    if output:
        require_free(output, overwrite=overwrite)
    cpus = [] if device else [each for each in build.devices("all") if each.type == "cpu"]
    bench = Bench((cpus or build.devices(device))[0], build.tools)
    with locks.using_devices([bench.device], host=True), Progress(1) as progress:
        source, kernel = macros.find_kernel(bench, source, name)
        bench.timeout = LEAST_TRIAL_SECONDS + BUILDS_IN_A_TRIAL * bench.longest_build
        output = output or source.path.with_name(f"{kernel.name}.toml")
        require_free(output, overwrite=overwrite)
        if not any(parameter.may_write for parameter in kernel.parameters):
            raise UsageError(
                f"{kernel.name} takes no buffer or image to write, so nothing can check it"
            )
        clues = hints.hints_for(source, kernel)
        guess = guesses.first_guess(kernel, clues)
        search = Search(bench, lambda what: progress.working_on(f"trying {kernel.name}: {what}"))
        found = search.run(Draft(source, kernel, clues, guess, [guess.size]))
    draft, problem = (found.draft, found.message) if isinstance(found, Setback) else (found, "")
    files.write_atomically(output, draft.text(output.resolve().parent))
    return Written(output, draft.guessed_macros, problem)
