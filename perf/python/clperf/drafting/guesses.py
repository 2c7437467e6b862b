"""The values that a draft may have: a first guess, and the changes to try after each failure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from clperf.drafting.hints import Hints
from clperf.drafting.signatures import Kernel
from clperf.manifests.cl_types import ClType

# By the number of dimensions. The first is where the search runs.
SIZES = {1: [1024, 2**13, 2**16, 2**20], 2: [64, 256, 1024], 3: [16, 32, 96]}
TINY_SIZES = {1: 64, 2: 16, 3: 8}
GROUP_SIDES = {1: [64, 256, 32, 128, 16], 2: [16, 8], 3: [4, 8]}
# All differ, so that a kernel which confuses two of them gives another answer.
FRACTIONS = [0.5, 0.75, 0.25, 1.5, 0.625, 1.25, 0.375, 2.5]

# Factors for a small step, an upper bound and a lower one.
FLOATS_BY_NAME = [
    ("^d_?t$|eps|soft|delta", 0.02),
    ("max|ceil|high|upper|limit", 16),
    ("min|floor|low", 0.125),
]


class Failure(Enum):
    CRASHES = auto()
    TOO_LARGE = auto()
    """In time or in memory."""
    UNDERRUNS = auto()
    BLANK = auto()
    UNSTEADY = auto()


class Use(Enum):
    """What a whole number seems to be, by a pattern for the words of its name."""

    OFFSET = r"off|offs|\w*offset|ofs|start|begin|first|base|pad\w*|origin|min|lo|low|[xyz]0"
    PITCH = r"\w*(pitch|stride|step)|linesize|ld[a-z]?"
    UNIT = r"inc[a-z]?|dilation|batch\w*|groups|scale|factor|flags?|mode|use|is|has|shift"
    SMALL = (
        r"radius|n?iter\w*|n?steps|loops?|repeats?|rounds|ksize|kernel|filter|mask|window|n?channels?"
        r"|cn|n?bins|n?dims?|n?features|n?clusters|stage|pass|level|order|bits?|seed|log\w*"
    )
    SIZE = r".*"


_FLAG = r"flags?|mode|use|is|has|do|with|enable\w*"
_LENGTH = r"\w*(width|height|depth|count|size|len|length|rows|cols|columns|dim)|num\w*|n\w*|[mkwh]"


def _has_word(name: str, pattern: str) -> bool:
    words = re.findall(r"[a-z]+\d*", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()) or [""]
    return any(re.fullmatch(pattern, word) for word in words)


def use_of(name: str) -> Use:
    return next(use for use in Use if _has_word(name, use.value))


def other_values(name: str, value: str, hints: Hints) -> list[str]:
    """For a whole number, so that a guess such as 0 or 1 hides no term and no branch. A length
    that follows n varies with it, and outgrows the launch of a kernel that strides."""
    tested = hints.tested[name]
    if "n" in value and (_has_word(name, _LENGTH) or use_of(name) is Use.PITCH):
        longer = ["2 * n"] if hints.strides and hints.dimensions == 1 and value == "n" else []
        return [] if name == "n" else tested + longer
    others = ["0", "1", "2"] if _has_word(name, _FLAG) else ["2", "5", "1"]
    return [other for other in dict.fromkeys(tested + others) if other != value]


@dataclass(frozen=True)
class Guess:
    dimensions: int
    size: int
    group: tuple[int, ...]
    """Empty leaves it to the driver."""
    numbers: tuple[tuple[Use | str, str], ...]
    """The values of whole scalars, by their use or their name. A later entry wins."""
    float_scale: float = 1
    float_shift: int = 0
    """Gives each scalar another of the fractions."""
    floats: str = "random"
    integers: str = "random * 100"
    offset: int = 0
    rtol: str = ""
    macros: int | None = None
    """The value of every number that the source lacks, if not the first guess."""

    def with_numbers(self, value: str, *keys: Use | str) -> "Guess":
        kept = tuple(entry for entry in self.numbers if entry[0] not in keys)
        return replace(self, numbers=kept + tuple((key, value) for key in keys))

    def value_of(self, name: str, kind: ClType, position: int) -> str:
        if kind.is_float:
            hinted = (value for words, value in FLOATS_BY_NAME if re.search(words, name, re.I))
            fraction = FRACTIONS[(position + self.float_shift) % len(FRACTIONS)]
            return f"{next(hinted, 1) * fraction * self.float_scale:g}"
        # In a manifest, a scalar called n is the size.
        values = dict(self.numbers)
        value = "n" if name == "n" else values.get(name, values[use_of(name)])
        narrow = {1: 100, 2: 2**14}.get(kind.dtype.itemsize)
        return f"min({value}, {narrow})" if narrow and "n" in value else value

    def contents_of(self, kind: ClType) -> str:
        if kind.is_float:
            return self.floats
        is_data = kind.dtype.itemsize == 1 and self.integers == Guess.integers
        return "random" if is_data else self.integers


def _groups(kernel: Kernel, hints: Hints, dimensions: int) -> list[tuple[int, ...]]:
    if kernel.required_group:
        return [tuple(kernel.required_group[:dimensions])]
    if not hints.uses_groups:
        return [()]
    sides = dict.fromkeys([*hints.group_sides, *GROUP_SIDES[dimensions]])
    most = min(kernel.largest_group, 256 if not hints.group_sides else 1024)
    return [(side,) * dimensions for side in sides if side**dimensions <= most] or [
        (1,) * dimensions
    ]


def first_guess(kernel: Kernel, hints: Hints) -> Guess:
    dimensions = hints.dimensions
    # Where pixels are addressed through bytes, a row's pitch is in bytes too.
    in_bytes = any(p.role == "buffer" and p.type == "uchar" for p in kernel.parameters)
    pitch = "1" if dimensions == 1 else "4 * n" if in_bytes else "n"
    numbers = {Use.OFFSET: "0", Use.PITCH: pitch, Use.UNIT: "1", Use.SMALL: "3", Use.SIZE: "n"}
    group = _groups(kernel, hints, dimensions)[0]
    return Guess(dimensions, SIZES[dimensions][0], group, tuple(numbers.items()))


def _whole_names(kernel: Kernel) -> list[str]:
    names = []
    for each in (p for p in kernel.parameters if p.role == "scalar"):
        fields = each.meaning.struct.fields if each.meaning.struct else []
        if each.is_whole_number:
            names.append(each.name)
        names += [f.path for f in fields if not f.cl_type.is_float]
    return names


def changes(guess: Guess, failure: Failure, kernel: Kernel, hints: Hints) -> Iterator[Guess]:
    """Likeliest first. Some may change nothing that this kernel has."""
    numbers = guess.with_numbers
    groups = [replace(guess, group=g) for g in _groups(kernel, hints, guess.dimensions)[:4]]
    tiny = replace(guess, size=TINY_SIZES[guess.dimensions])
    ordered, flags = replace(guess, integers="iota"), replace(guess, integers="random * 2")
    yield from (replace(guess, macros=value) for value in (guess.size, 4))
    match failure:
        case Failure.TOO_LARGE:
            yield from (tiny, numbers("4", Use.SIZE), numbers("1", *Use), ordered, flags)
        case Failure.CRASHES:
            yield from (*groups, numbers("4", Use.SIZE), tiny, flags, numbers("1", *Use), ordered)
        case Failure.UNDERRUNS:
            yield replace(guess, offset=1)
            yield from (
                numbers("1", Use.OFFSET),
                numbers("0", Use.SMALL),
                numbers("4 * n", Use.OFFSET),
            )
            yield from (
                replace(guess, offset=16),
                replace(guess, integers="1 + random * 8"),
                *groups,
            )
            yield from (numbers("1", Use.SMALL, Use.SIZE), ordered, numbers("n", *Use))
        case Failure.BLANK:
            yield from (replace(guess, float_shift=shift) for shift in (1, 2))
            yield from (numbers("n", Use.SMALL, Use.PITCH), numbers("4", Use.SIZE), ordered, flags)
            yield from (
                replace(guess, floats="2 * random - 1"),
                replace(guess, floats="1 + 100 * random"),
            )
            yield from (replace(guess, float_scale=0.01), replace(guess, float_scale=100))
            yield from (replace(guess, floats="1 + random / 8"), replace(guess, integers="random"))
            yield replace(guess, floats="200 * random - 100")
            yield from (numbers("1", *Use), numbers("n", *Use), *groups)
        case Failure.UNSTEADY:
            yield from (ordered, *groups, numbers("n", Use.PITCH), numbers("16 * n", Use.PITCH))
            yield from (
                replace(guess, rtol="1e-3"),
                numbers("1", Use.SMALL),
                numbers("4", Use.SIZE),
            )
            yield from (numbers("n", *Use), numbers("1", *Use))
    for value in ("0", "1", "n", "4"):
        yield from (numbers(value, name) for name in _whole_names(kernel))
