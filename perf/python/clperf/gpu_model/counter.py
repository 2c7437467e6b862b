"""Has clperf_warps count one saved launch, and ptxas tell its registers."""

import functools
import hashlib
import json
import math
import os
import re
import shutil
import sysconfig
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

from clperf.explain import source
from clperf.manifests.sources import without_comments
from clperf.model.cards import Card
from clperf.model.estimates import Counts, Launches, LineCounts, NotModelledError
from clperf.model.job import Job
from clperf.programs.ledger import as_bytes, as_text
from clperf.programs.surveys import SavedLaunch, Survey
from clperf.programs.tracing import traced
from clperf.system import cache_parts, documents, locks, process
from clperf.system.console import tell
from clperf.system.home import HOME, OWN_BUILD

PROGRAM = "clperf_warps"
# What Oclgrind calls a source that has no name.
UNNAMED = "input.cl"
DRIVERS_GROUP = 256
# Options for one maker's compiler, or for the CPU's, which mean nothing to Oclgrind's.
_FOREIGN_OPTION = re.compile(r"(?<!\S)(-cl-(nv|intel)-\S+|-g|-O\d|-Werror)(?!\S)")


@functools.cache
def _built() -> Path | str:
    """Or why it cannot be, which is not found out again for every case."""
    if (own := OWN_BUILD / "perf" / PROGRAM).is_file():
        return own
    sources = HOME / "perf" / "warps"
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources.iterdir())))
    folder = cache_parts.part("drivers") / f"warps-{digest.hexdigest()[:16]}"
    cache_parts.hold_against_pruning()
    with locks.holding(folder.with_suffix(".lock"), f"another build of {PROGRAM}"):
        if not (folder / "perf" / PROGRAM).is_file():
            if not shutil.which("cmake"):
                return "--target needs cmake, a C++ compiler and liboclgrind-dev"
            tell(f"building {PROGRAM}, once")
            for step in ([f"-S{sources}", f"-B{folder}"], ["--build", str(folder)]):
                if (done := process.run(["cmake", *step])).code:
                    said = " ".join(done.stderr.split())[:1000]
                    return f"{PROGRAM} does not build: {said}"
    return folder / "perf" / PROGRAM


def executable() -> Path:
    """It must fit this machine's Oclgrind, so an installed clperf builds it when first asked."""
    if isinstance(found := _built(), str):
        raise NotModelledError(found)
    return found


@functools.cache
def ptxas() -> str | None:
    """CUDA's, or that of the package nvidia-cuda-nvcc."""
    packaged = Path(sysconfig.get_path("purelib"), "nvidia").glob("*/bin/ptxas")
    return shutil.which("ptxas") or next(map(str, packaged), None)


@functools.lru_cache(maxsize=32)
def _assembled(tool: str, ptx: str, architecture: str) -> str:
    """The log, which is the same for a kernel's launches of every size."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "kernel.ptx")).write_text(ptx)
        return process.run([tool, "-v", f"-arch={architecture}", f"-o={folder}/cubin", file]).stderr


def _with_registers(launches: Launches, ptx: str, card: Card) -> Launches:
    if not (ptx and (tool := ptxas())):
        return launches
    log = _assembled(tool, ptx, card.shape.ptxas)
    used = re.search(r"Used (\d+) registers", log)
    spilt = sum(map(int, re.findall(r"(\d+) bytes spill", log))) / 4
    return replace(launches, registers=used and int(used[1]), spilt_share=spilt / ptx.count(";"))


def _drivers_choice(sizes: list[int]) -> list[int]:
    """Where the program leaves it open: the largest group that divides, along the rows first."""
    chosen: list[int] = []
    for size in sizes:
        room = DRIVERS_GROUP // math.prod(chosen)
        chosen.append(next(n for n in range(room, 0, -1) if size % n == 0))
    return chosen


def _options(given: str, card: Card) -> str:
    """Oclgrind knows OpenCL C up to 2.0, of which 3.0 makes parts optional."""
    own = _FOREIGN_OPTION.sub("", given).replace("-cl-std=CL3.0", "-cl-std=CL2.0")
    return f"{own} -I. {card.shape.options}"


def _order(saved: SavedLaunch, local: list[int], card: Card) -> dict[str, object]:
    entry, arguments = saved.entry, []
    files: dict[tuple[int, int], Path] = {}
    for number, argument in enumerate(entry["arguments"]):
        arguments.append(argument | {"value": as_bytes(argument["value"]).hex()})
        if "memory_bytes" in argument:
            # Two arguments that are one buffer must see each other's writes.
            place = argument["within"], argument["offset"]
            arguments[-1]["file"] = str(files.setdefault(place, saved.memory(number)))
    units = [
        {
            "source": as_text(unit["source"]),
            "options": _options(as_text(f"{unit['options']} {entry['options']}"), card),
            "headers": {as_text(each["name"]): as_text(each["text"]) for each in unit["headers"]},
        }
        for unit in entry["units"]
    ]
    sizes = {"offset": entry["offset"], "global": entry["global"], "local": local}
    return {"kernel": saved.kernel, "units": units, "arguments": arguments, **sizes}


def _with_texts(lines: list[LineCounts], text: str, name: str) -> list[LineCounts]:
    texts = {(each.file, each.number): each.text for each in source.lines_of(text, UNNAMED)}
    return [
        replace(
            line,
            file=name if line.file == UNNAMED else Path(line.file).name,
            text=texts.get((line.file, line.line), ""),
        )
        for line in lines
    ]


def _assembly_in(text: str) -> list[str]:
    stretches = re.split(r"(?m)^\s*#\s*(?:if|el|endif).*", without_comments(text))
    return [" ".join(each.split()) for each in stretches if re.search(r"\b_*asm_*\b", each)]


def count(saved: SavedLaunch, survey: Survey, job: Job, card: Card) -> Launches:
    """Raises NotModelledError."""
    entry, kernel = saved.entry, saved.kernel
    if entry["reaches_shared"] or any(argument["shared"] for argument in entry["arguments"]):
        raise NotModelledError(f"{kernel} follows a USM or SVM pointer")
    if not entry["whole"]:
        raise NotModelledError(f"{kernel} comes from a binary or from SPIR-V, so it has no source")
    local = entry["local"] or _drivers_choice(entry["global"])
    order = _order(saved, local, card) | {"card": asdict(card)}
    wants_ptx = bool(card.shape.ptxas and ptxas())
    with tempfile.TemporaryDirectory(dir=survey.folder) as scratch:
        (path := Path(scratch, "launch.json")).write_text(json.dumps(order | {"ptx": wants_ptx}))
        # It sees the files that the program saw, so the old side's headers are the old ones.
        folder = os.fsdecode(as_bytes(entry["folder"])) or "/"
        command = ["/usr/bin/env", "-C", folder, str(executable()), str(path)]
        done = process.run(traced(replace(job, tracing=survey.tracing), command), job.timeout)
        answer, whole, ptx = done.stdout.partition("\n")
        if not whole:
            why = " ".join(done.stderr.split())[:1000] or f"it {process.describe_exit(done.code)}"
            lacking = re.search(r"Undefined external function: (\S+)", why)
            raise NotModelledError(
                f"{kernel}: {f'Oclgrind has no {lacking[1]}' if lacking else why}"
            )
        counts = documents.parse(Counts, answer, PROGRAM, versioned=False)
        text = "\n".join(as_text(unit["source"]) for unit in entry["units"])
        lines = _with_texts(counts.lines, text, survey.name_of(text) or f"{kernel}'s source")
        grid = [math.ceil(size / items) for size, items in zip(entry["global"], local, strict=True)]
        launches = Launches(
            kernel,
            saved.times,
            grid,
            math.prod(local),
            replace(counts, lines=lines),
            assembly=_assembly_in(text),
        )
        return _with_registers(launches, ptx, card)
