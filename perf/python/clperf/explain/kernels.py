"""Why one kernel takes another time for each launch."""

import re
import shlex
from dataclasses import replace

from clperf.explain import compiler, source
from clperf.explain.evidence import Evidence
from clperf.model.causes import Cause, Compiled, Kind
from clperf.model.profiles import Geometry, KernelProfile
from clperf.model.units import listed

# clperf's own, which change no code.
_OWN_OPTIONS = {"-w", "-cl-kernel-arg-info", "-cl-nv-verbose"}


def _sizes(sizes: list[int]) -> str:
    return "x".join(map(str, sizes)) or "the driver's choice"


def _first_not_in(kernel: KernelProfile, other: KernelProfile) -> Geometry | None:
    known = [(each.global_size, each.local_size) for each in other.geometries]
    return next((g for g in kernel.geometries if (g.global_size, g.local_size) not in known), None)


def _geometry(name: str, old: KernelProfile, new: KernelProfile) -> list[Cause]:
    if not (old.geometries and new.geometries):
        return []
    # Which of several takes the most time can change by chance.
    before = _first_not_in(old, new) or old.geometries[0]
    after = _first_not_in(new, old)
    if after is None:
        return []
    pairs = {
        "local": (before.local_size, after.local_size),
        "global": (before.global_size, after.global_size),
    }
    changed = {which: [*map(_sizes, pair)] for which, pair in pairs.items() if pair[0] != pair[1]}
    said = ", and ".join(
        f"a {which} size of {now}, was {was}" for which, (was, now) in changed.items()
    )
    was, now = next(iter(changed.values()))
    return [Cause(Kind.GEOMETRY, name, f"{name} has {said}", was, now)]


def options_of(kernel: KernelProfile) -> list[str]:
    """Folders of headers are left out: each side has its own, and the headers are compared."""
    if not kernel.codes:
        return []
    code = kernel.codes[0]
    try:
        words = shlex.split(code.options)
    except ValueError:
        words = code.options.split()
    joined: list[str] = []
    for word in words:
        joined.append(joined.pop() + word if joined[-1:] in (["-D"], ["-I"], ["-U"]) else word)
    own = [word for word in joined if word not in _OWN_OPTIONS and not word.startswith("-I")]
    return own + source.macros_of(code.source)


def _options_in_use(side: Evidence, name: str) -> list[str]:
    """Without the macros that nothing names. One may be named by pasting, or in an unseen file."""
    kernel = side.profile.kernels[name]
    words = options_of(kernel)
    lines = [line.text for line in source.program_lines(kernel.codes[0].source, side.headers)]
    text = "\n".join([*lines, *(word.partition("=")[2] for word in words)])
    included = re.findall(r'(?m)^#\s*include\W*(?:.*/)?([^">\n]*)', text)
    if not lines or "##" in text or not side.headers.keys() >= {*included}:
        return words
    named = set(re.findall(r"\w+", text))
    return [w for w in words if not (macro := re.match(r"-D(\w+)", w)) or macro[1] in named]


def _options(old: Evidence, new: Evidence, old_name: str, name: str) -> list[Cause]:
    kernels = old.profile.kernels[old_name], new.profile.kernels[name]
    before, after = map(options_of, kernels)
    if before == after or not all(kernel.codes for kernel in kernels):
        return []
    lost = [word for word in _options_in_use(old, old_name) if word not in after]
    gained = [word for word in _options_in_use(new, name) if word not in before]
    if not (lost or gained):
        return []
    said = f"with {listed(gained)}" if gained else f"without {listed(lost)}"
    said += f", was {listed(lost)}" if gained and lost else ""
    return [Cause(Kind.OPTIONS, name, f"{name} is built {said}", " ".join(lost), " ".join(gained))]


def changed_lines(
    old: Evidence, new: Evidence, old_name: str, name: str, most: int | None
) -> list[str]:
    codes = old.profile.kernels[old_name].codes, new.profile.kernels[name].codes
    if not all(each and each[0].source for each in codes):
        return []
    sides = zip(codes, (old, new), strict=True)
    before, after = (
        source.placed(source.program_lines(each[0].source, side.headers), side.edited)
        for each, side in sides
    )
    return source.difference(before, after, most)


def causes(old: Evidence, new: Evidence, old_name: str, name: str, *, slower: bool) -> list[Cause]:
    """What the user changed comes before what the compiler made of that."""
    before, after = old.profile.kernels[old_name], new.profile.kernels[name]
    # An edit that left its instructions as they were was to another kernel, or to dead code.
    recompiled = old.assembly.get(old_name, "old") != new.assembly.get(name, "new")
    made = [old.compiled.get(old_name, Compiled()), new.compiled.get(name, Compiled())]
    if compiler.has_same_vectors(old.assembly.get(old_name, ""), new.assembly.get(name, "")):
        made = [replace(each, vector_bits=None) for each in made]
    found = _options(old, new, old_name, name) if recompiled else []
    found += _geometry(name, before, after)
    found += compiler.differences(name, *made, slower=slower)
    lines = changed_lines(old, new, old_name, name, source.MOST_LINES) if recompiled else []
    if lines and not found:
        place = lines[0].removeprefix("- ").removeprefix("+ ").partition(": ")[0]
        found.append(Cause(Kind.SOURCE, name, f"{name} has other source, first at {place}"))
    return [replace(found[0], detail="\n".join(lines)), *found[1:]] if found else []
