"""Builds a source for `init`, and learns from the build log which macros it lacks."""

import re
from dataclasses import dataclass, replace

from clperf.drafting import signatures
from clperf.drafting.bench import Bench
from clperf.drafting.signatures import Kernel, Source
from clperf.model.errors import ClperfError, UsageError

MOST_ROUNDS, MOST_SWITCHES = 6, 6
SHOWN_LOG_LINES = 12

# Every driver's front end is Clang, or words these as Clang does.
_UNKNOWN = re.compile(r"(unknown type name|use of undeclared identifier) '(\w+)'(; did you)?")
_UNKNOWN_FUNCTION = re.compile(
    r"(?:(?:implicit declaration of|undeclared) function '|Cannot find symbol )(\w+)"
)
_LIKE_A_TYPE = re.compile(r"(?i:type|real|float|scalar)|(^|_|[a-z])T\d*$|_t$")
_CONDITION = re.compile(r"^\s*#\s*(?:ifdef|ifndef|if|elif)\b(.*)", re.MULTILINE)


def _number_for(name: str) -> str:
    if re.search(r"VEC|CHANNELS|RADIUS|UNROLL|PER_|(^|_)(CN|DIMS?|WPT)$", name):
        return "4"
    return "0" if re.search(r"OFFSET|PAD", name) else "1" if "STRIDE" in name else "16"


def _type_for(name: str) -> str:
    lanes = re.search(r"(2|3|4|8|16)(_t)?$", name)
    scalar = "int" if re.search(r"(?i)(^|_)(u?int|index|idx|key|size)", name) else "float"
    return scalar + (lanes[1] if lanes else "4" if "vec" in name.lower() else "")


def _guesses(log: str) -> dict[str, str]:
    """A name in small letters that is no type is more likely a slip than a macro."""
    found = {}
    for how, name, close in _UNKNOWN.findall(log):
        if close and name.islower() and not _LIKE_A_TYPE.search(name):
            continue
        if how == "unknown type name" or _LIKE_A_TYPE.search(name):
            found[name] = _type_for(name)
        elif name.isupper():
            found.setdefault(name, _number_for(name))
    return found


def _switches(source: Source) -> list[str]:
    """The macros that conditions ask for, and that neither the source nor a driver defines."""
    text = source.text()
    asked = dict.fromkeys(re.findall(r"\b[A-Z]\w*", " ".join(_CONDITION.findall(text))))
    defined = re.findall(r"#\s*define\s+(\w+)", text)
    return [
        name for name in asked if name not in defined and not name.startswith(("CL_", "FP_FAST"))
    ]


@dataclass(frozen=True)
class _Attempt:
    source: Source
    log: str
    """Empty if it built."""
    listing: str
    faults: int


def _attempt(bench: Bench, source: Source, name: str | None) -> _Attempt:
    result, listing = bench.listing(source.path.name, source.text(), source.flags)
    if result.ok:
        kernels = signatures.kernels_in(listing)
        return _Attempt(source, "", listing, int(name not in kernels if name else not kernels))
    if "does not build" not in result.message:
        raise ClperfError(f"{source.path} could not be built: {result.message}")
    return _Attempt(source, result.message, "", 1 + result.message.count("error"))


def _refusal(last: _Attempt, first: _Attempt) -> UsageError:
    """The first log, since later ones have the errors of wrong guesses."""
    lines, logs = first.log.splitlines(), first.log + last.log
    shown = "\n".join(lines[:SHOWN_LOG_LINES] + (["..."] if len(lines) > SHOWN_LOG_LINES else []))
    names = [name for _, name, _ in _UNKNOWN.findall(logs)] + _UNKNOWN_FUNCTION.findall(logs)
    if header := re.search(r"'([^']+)' file not found", logs):
        advice = f"give the folder of {header[1]} with -I"
    elif names := list(dict.fromkeys(names)):
        advice = (
            f"nothing defines {', '.join(names[:20])}; give each macro as -D NAME=VALUE, and if "
            "your program puts other files in front of this one, #include them"
        )
    else:
        advice = "give the options that your program builds it with: -D, -I or --option"
    return UsageError(f"{shown}\n{advice}")


def _switched(bench: Bench, best: _Attempt, name: str | None) -> _Attempt:
    """Turns on each switch that makes for fewer errors, such as a choice of precision."""
    for switch in _switches(best.source)[:MOST_SWITCHES]:
        if not best.faults:
            break
        source = best.source
        on = replace(source, guessed=source.guessed | {switch: "1"})
        tried = _attempt(bench, on, name)
        best = tried if tried.faults < best.faults else best
    return best


def find_kernel(bench: Bench, source: Source, name: str | None) -> tuple[Source, Kernel]:
    """The source comes back with a guess for each macro that it lacked."""
    first = _attempt(bench, source, name)
    last = _switched(bench, first, name)
    for _ in range(MOST_ROUNDS):
        if not last.log or "file not found" in last.log:
            break
        guessed = last.source.guessed
        fresh = {k: v for k, v in _guesses(last.log).items() if k not in guessed}
        fresh = fresh or {k: v.replace("float", "int") for k, v in guessed.items() if "float" in v}
        if not fresh:
            break
        last = _attempt(bench, replace(last.source, guessed=guessed | fresh), name)
    if last.log:
        raise _refusal(last, first)
    return last.source, signatures.chosen(last.listing, last.source, name)
