"""Reads what a compiler made of a kernel, and says how two such results differ."""

import re
from collections import Counter
from collections.abc import Iterator

from clperf.model.causes import Cause, Compiled, Kind
from clperf.model.profiles import KernelCode
from clperf.model.units import amount_of_bytes

# Any edit moves the count of registers a little. A GPU holds fewer work-items only beyond 32.
NOTABLE_GROWTH, FREE_REGISTERS = 1.25, 32

_FLOAT_OPERATION = r"v?(add|sub|mul|div|sqrt|min|max|rcp\d*|rsqrt\d*|fn?m(add|sub)\d*)"
_PACKED = re.compile(
    rf"({_FLOAT_OPERATION}p[sd]|v?p(add|sub|mul|madd|min|max|s[lr][la]|ro[lr])\w*) "
)
_WHOLE_MOVE = re.compile(r"v?mov([ua]p[sd]|dq[ua]\d*|ntp[sd]|ntdq) .*\((?!%r[sbi]p)")
_SCALAR = re.compile(rf"{_FLOAT_OPERATION}s[sd] ")
_WIDTHS = {"%zmm": 512, "%ymm": 256, "%xmm": 128}

_Instructions = list[tuple[int, str]]


def _functions(disassembly: str) -> list[_Instructions]:
    """PoCL builds a kernel into three entry points, of which a CPU calls one."""
    found, bodies = [], re.findall(r"^[0-9a-f]+ <(.*)>:\n((?:.+\n?)*)", disassembly, re.MULTILINE)
    # That one may leave the kernel's body in a function of its own.
    entry = "".join(body for name, body in bodies if name.endswith("_workgroup"))
    for name, body in bodies:
        is_called = re.search(rf"<{re.escape(name)}(@plt)?>", entry) or "_pocl_kernel_" not in name
        if not name.endswith("@plt") and (name.endswith("_workgroup") or is_called):
            lines = re.findall(r"^\s*([0-9a-f]+):\s+([^#\n]*)", body, re.MULTILINE)
            found.append([(int(address, 16), " ".join(text.split())) for address, text in lines])
    return found


def _innermost_loops(code: _Instructions) -> list[list[str]]:
    jumps = ((address, re.match(r"j\w+ ([0-9a-f]+) ", text)) for address, text in code)
    spans = [(int(to[1], 16), at) for at, to in jumps if to and code[0][0] <= int(to[1], 16) <= at]
    inner = [a for a in spans if not any(a != b and a[0] <= b[0] and b[1] <= a[1] for b in spans)]
    return [[text for at, text in code if first <= at <= last] for first, last in inner]


def _bits_of(loop: list[str]) -> int:
    """Moves count only in a loop that computes nothing in floating point."""
    scalar = sum(bool(_SCALAR.match(text)) for text in loop)
    packed = [text for text in loop if _PACKED.match(text)]
    packed = packed or [text for text in loop if not scalar and _WHOLE_MOVE.match(text)]
    widths = [bits for text in packed for name, bits in _WIDTHS.items() if name in text]
    return max(widths, default=0) if len(packed) >= scalar else 0


def vector_bits(disassembly: str) -> int | None:
    """From objdump's listing of PoCL's code for x86; None for another processor's. A vectorised
    loop is followed by a scalar one for the remainder, so the widest loop counts."""
    functions = _functions(disassembly)
    if "x86-64" not in disassembly or not functions:
        return None
    loops = [loop for code in functions for loop in _innermost_loops(code)]
    return max(map(_bits_of, loops or [[text for _, text in code] for code in functions]))


def has_same_vectors(old: str, new: str) -> bool:
    """For two kernels' `instructions`. A small loop that is put into a vectorised one becomes the
    innermost, and the vectors around it stay."""
    counts = [
        Counter(
            max((bits for name, bits in _WIDTHS.items() if name in text), default=0)
            for text in side.splitlines()
            if _PACKED.match(text)
        )
        for side in (old, new)
    ]
    widest = max(counts[0] | counts[1], default=0)
    fewer, more = sorted(side[widest] for side in counts)
    return 2 * fewer > more


def instructions(disassembly: str) -> str:
    """Without addresses, which any change would move."""
    texts = (text for code in _functions(disassembly) for _, text in code if "nop" not in text)
    return "".join(
        re.sub(r"[0-9a-f]+ <(.*?)(\+0x\w+)?>|0x\w+(?=\(%rip)", r"\1", t) + "\n" for t in texts
    )


def ptx_of(name: str, program: str) -> str:
    """The kernel's own, with the functions that it may call. Labels are numbered by kernel."""
    parts = re.split(r"(?m)^(?=(?:\.\w+ )*\.(?:entry|func)\b)", re.sub(r"//.*", "", program))
    own = [part for part in parts[1:] if ".entry" not in part or f".entry {name}(" in part]
    return re.sub(r"BB\d+_", "BB_", "".join(own))


def _number(pattern: str, text: str) -> int | None:
    found = re.search(pattern, text)
    return int(found[1]) if found else None


def compiled_from(name: str, code: KernelCode, disassembly: str = "") -> Compiled:
    """NVIDIA's log has a part for each kernel, if -cl-nv-verbose was given. Only there does the
    size of private memory mean anything: PoCL gives one constant."""
    parts = re.split(r"Compiling entry function ", code.build_log)
    log = next((part for part in parts if part.startswith(f"'{name}'")), "")
    stack = _number(r"(\d+) bytes stack frame", log)
    return Compiled(
        registers=_number(r"Used (\d+) registers", log),
        spill_bytes=_number(r"(\d+) bytes spill stores", log),
        stack_bytes=code.private_bytes if stack is None and code.assembly else stack,
        local_bytes=code.local_bytes,
        largest_group=code.largest_group,
        vector_bits=vector_bits(disassembly),
    )


def _vectorisation(name: str, before: int, after: int) -> str:
    if not after:
        return f"{name} is no longer vectorised; it used {before}-bit vectors"
    if not before:
        return f"{name} is now vectorised, with {after}-bit vectors"
    return f"{name} uses {after}-bit vectors, was {before}"


def differences(name: str, old: Compiled, new: Compiled, *, slower: bool) -> Iterator[Cause]:
    """Only those that point the same way as the time."""

    def moved(
        field: str, least: float = 0, factor: float = NOTABLE_GROWTH
    ) -> tuple[int, int] | None:
        before, after = getattr(old, field), getattr(new, field)
        if before is None or after is None:
            return None
        low, high = (before, after) if slower == (factor > 1) else (after, before)
        return (before, after) if high > max(low * max(factor, 1 / factor), least) else None

    if pair := moved("vector_bits", factor=1 / NOTABLE_GROWTH):
        yield Cause(Kind.VECTORISATION, name, _vectorisation(name, *pair), *pair)
    if pair := moved("spill_bytes"):
        was, now = map(amount_of_bytes, pair)
        said = (
            f"spills {now} of registers, was {was}" if pair[0] else f"now spills {now} of registers"
        )
        yield Cause(Kind.SPILLS, name, f"{name} {said if pair[1] else 'no longer spills'}", *pair)
    elif pair := moved("stack_bytes"):
        was, now = map(amount_of_bytes, pair)
        yield Cause(
            Kind.SPILLS, name, f"{name} keeps {now} of private data in memory, was {was}", *pair
        )
    # NVIDIA's driver counts a few bytes of its own.
    if pair := moved("local_bytes", least=64):
        was, now = map(amount_of_bytes, pair)
        yield Cause(
            Kind.LOCAL_MEMORY, name, f"{name} takes {now} of local memory, was {was}", *pair
        )
    if pair := moved("registers", least=FREE_REGISTERS):
        message = f"{name} takes {pair[1]} registers, was {pair[0]}"
        if old.largest_group != new.largest_group and old.largest_group and new.largest_group:
            message += f"; its largest work-group is {new.largest_group}, was {old.largest_group}"
        yield Cause(Kind.REGISTERS, name, message, *pair)
