"""Gathers what can be known of a case besides its time, apart from any judged trial."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clperf.explain import compiler, namesakes
from clperf.explain.evidence import Evidence
from clperf.manifests import sources
from clperf.measure import probing, profiles
from clperf.measure.probing import Probe
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.pace import Pace
from clperf.model.profiles import KernelCode, Profile
from clperf.store import kept_files
from clperf.system import process

DISASSEMBLY_TIMEOUT = 60
LARGEST_TEXT = 1 << 20
Texts = dict[str, str]
_HEADER = re.compile(r"\.(cl|clh|h|hpp|inc|inl)$")


def _talkative(job: Job) -> Job:
    """NVIDIA's compiler tells of registers only when asked, and not on a hit in its cache."""
    if "nvidia" not in job.device.platform.lower():
        return job
    settings = ("CLPERF_BUILD_OPTIONS=-cl-nv-verbose", "CUDA_CACHE_DISABLE=1")
    return replace(job, environment=(*job.environment, *settings))


def _kernel_objects(probe: Probe) -> Sequence[str]:
    """A process that has served other cases has loaded their kernels too."""
    if probe.files.kernel_objects and probe.may_be_shared:
        probe = probing.probe(probe.job, Pace(trials=1))
    return probe.files.kernel_objects


def _disassembly(objects: Sequence[str], name: str, profile: Profile) -> str:
    """PoCL makes code for each local size; this is that of the launches with the most time."""
    paths = [path for path in objects if Path(path).stem == name and os.path.isfile(path)]
    geometries = profile.kernels[name].geometries
    local = "-".join(map(str, geometries[0].local_size)) + "-" if geometries else ""
    paths.sort(key=lambda path: not Path(path).parent.name.startswith(local))
    tool = shutil.which("objdump")
    if not (paths and tool):
        return ""
    return process.run([tool, "-d", "--no-show-raw-insn", paths[0]], DISASSEMBLY_TIMEOUT).stdout


def _in_users_files(profile: Profile, probe: Probe) -> Profile:
    """A source that is the text of a file gets its name, for the lines that are shown of it."""
    paths = (Path(path) for path in probe.files.read if path.endswith(".cl"))
    names = {sources.read(path).strip(): path.name for path in paths if path.is_file()}

    def named(code: KernelCode) -> KernelCode:
        name = names.get(code.source.strip())
        return replace(code, source=f'#line 1 "{name}"\n{code.source}') if name else code

    kernels = {n: replace(k, codes=list(map(named, k.codes))) for n, k in profile.kernels.items()}
    return replace(profile, kernels=kernels)


def _changed_pairs(old: Probe, new: Probe) -> list[tuple[Path, Path]]:
    """Files of one name that both sides read, each a version of its own."""
    olds, news = set(old.files.read), set(new.files.read)
    before = {os.path.basename(path): path for path in sorted(olds - news)}
    pairs = ((before.get(os.path.basename(path)), path) for path in sorted(news - olds))
    return [
        (Path(a), Path(b))
        for a, b in pairs
        if a and kept_files.fingerprint(a) != kept_files.fingerprint(b)
    ]


def changed_files(old: Probe, new: Probe) -> list[str]:
    return sorted(path.name for _, path in _changed_pairs(old, new))


def _edited_texts(old: Probe, new: Probe) -> tuple[Texts, Texts]:
    def is_text(path: Path) -> bool:
        is_small = path.is_file() and path.stat().st_size <= LARGEST_TEXT
        return is_small and b"\0" not in path.read_bytes()

    pairs = [pair for pair in _changed_pairs(old, new) if all(map(is_text, pair))]
    return {a.name: sources.read(a) for a, _ in pairs}, {b.name: sources.read(b) for _, b in pairs}


def _behind_binaries(sides: tuple[Profile, Profile], edited: tuple[Texts, Texts]) -> list[Profile]:
    """Where a kernel came ready-made, the one changed file that defines it stands for its source.
    The options that a binary was made with are not known."""
    kernels = [dict(side.kernels) for side in sides]
    unseen = [
        name
        for name in kernels[0].keys() & kernels[1].keys()
        if not all(code.source for side in kernels for code in side[name].codes)
    ]
    pairs = [[side[file] for side in edited] for file in edited[0] if _HEADER.search(file)]
    for name in unseen:
        defines = re.compile(rf"\bvoid\s+{re.escape(name)}\s*\(")
        found = [texts for texts in pairs if all(map(defines.search, texts))]
        for side, text in zip(kernels, found[0] if len(found) == 1 else ["", ""], strict=True):
            codes = [replace(code, source=text, options="") for code in side[name].codes]
            side[name] = replace(side[name], codes=codes)
    return [replace(side, kernels=own) for side, own in zip(sides, kernels, strict=True)]


def _as_far_as_compiled(texts: Texts, profile: Profile) -> Texts:
    """Every other line is left blank, since evidence can be saved and shared."""
    codes = (code for kernel in profile.kernels.values() for code in kernel.codes)
    known = {line.strip() for code in codes for line in code.source.splitlines()}
    return {
        name: "\n".join(line if line.strip() in known else "" for line in text.splitlines())
        for name, text in texts.items()
    }


def _evidence(probe: Probe, profile: Profile) -> Evidence:
    compiled, assembly, objects = {}, {}, _kernel_objects(probe)
    for name, kernel in profile.kernels.items():
        for code in kernel.codes[:1]:
            # PoCL's files do not show which program they are of.
            listing = _disassembly(objects, name, profile) if len(kernel.codes) == 1 else ""
            compiled[name] = compiler.compiled_from(name, code, listing)
            assembly[name] = compiler.instructions(listing) or compiler.ptx_of(name, code.assembly)
    included = any("include" in code.source for k in profile.kernels.values() for code in k.codes)
    paths = [Path(path) for path in probe.files.read if included and _HEADER.search(path)]
    headers = {path.name: sources.read(path) for path in paths if path.is_file()}
    return Evidence(
        _in_users_files(profile, probe),
        compiled,
        {k: text for k, text in assembly.items() if text},
        headers,
    )


def _require_opencl(probe: Probe) -> None:
    if probe.files.followed and not probe.files.loaded_opencl:
        raise ClperfError("it does not use OpenCL, so clperf sees nothing of what it does")


def of_one(probe: Probe) -> Evidence:
    """Raises ClperfError."""
    _require_opencl(probe)
    return _evidence(probe, profiles.profile_of(_talkative(probe.job)))


def of_pair(old: Probe, new: Probe) -> tuple[Evidence, Evidence]:
    _require_opencl(new)
    before, after = profiles.comparable_profiles(_talkative(old.job), _talkative(new.job))
    edited = _edited_texts(old, new)
    before, after = _behind_binaries(namesakes.with_changed_first(before, after), edited)
    return (
        replace(_evidence(old, before), edited=_as_far_as_compiled(edited[0], before)),
        replace(_evidence(new, after), edited=_as_far_as_compiled(edited[1], after)),
    )
