"""Sizes as people type and read them.

The harness reads single sizes too; tests/fixtures/sizes.txt holds both to one grammar.
"""

import re
from collections.abc import Iterable
from decimal import Decimal

from clperf.model.errors import UsageError

LARGEST = 2**64 - 1
MOST_VALUES = 10_000
FORMS = "1024,4096  4k,16M  1e6  2^20  2^10..2^24  1e3..1e6"

_POWER = re.compile(r"(\d{1,3})(?:\^|\*\*)(\d{1,3})", re.ASCII)
_NUMBER = re.compile(r"(\d{1,30}(?:\.\d{1,30})?(?:e\+?\d{1,3})?)(?:([kmg])(?:ib?)?)?", re.ASCII)


def parse_size(text: str) -> int:
    word = text.strip().lower()
    if power := _POWER.fullmatch(word):
        value = Decimal(int(power[1]) ** int(power[2]))
    elif number := _NUMBER.fullmatch(word):
        if re.fullmatch(r"\d+\.\d{3}", word):
            raise UsageError(f'size "{text}" is ambiguous; write it without separators')
        value = Decimal(number[1]) * 1024 ** " kmg".index(number[2] or " ")
    else:
        raise UsageError(f'cannot read the size "{text}"; sizes look like: {FORMS}')
    if not 1 <= value <= LARGEST or value != int(value):
        raise UsageError(f'size "{text}" is not a whole number from 1 to 2^64 - 1')
    return int(value)


def geometric(first: int, last: int, factor: int = 2) -> list[int]:
    """`last` is included even if the steps miss it."""
    steps = []
    while first < last:
        steps.append(first)
        first *= factor
    return [*steps, last]


def parse_sizes(words: Iterable[str]) -> list[int]:
    """In the order given, without repeats."""
    text = re.sub(r"\s*(\.\.|\^)\s*", r"\1", " ".join(words).lstrip("\ufeff"))
    sizes: list[int] = []
    for item in filter(None, re.split(r"[,;\s]+", text)):
        if re.fullmatch(r"0\d+", item):
            raise UsageError(f'"{text}" is ambiguous; write sizes without thousands separators')
        start, dots, stop = item.partition("..")
        if not dots:
            sizes.append(parse_size(item))
            continue
        first, last = parse_size(start), parse_size(stop)
        if first > last:
            raise UsageError(f'the range "{item}" runs backwards; put the smaller size first')
        by_tens = "e" in start.lower() or start.startswith("10^")
        sizes += geometric(first, last, 10 if by_tens else 2)
    if not sizes:
        raise UsageError(f"no size was given; sizes look like: {FORMS}")
    return list(dict.fromkeys(sizes))


def parse_axis(name: str, text: str) -> list[int]:
    """A number parameter's values: as sizes, but with 0, and with FIRST..LAST:STEP."""
    values: list[int] = []
    try:
        for item in re.sub(r"\s*(\.\.|\^|:)\s*", r"\1", text).split():
            span, colon, step = item.partition(":")
            from_zero = span == "0" or span.startswith("0..")
            doubling = (
                [] if span in ("0", "0..0") else parse_sizes([re.sub(r"^0\.\.", "1..", span)])
            )
            found = [0, *doubling] if from_zero else doubling
            stepped = range(found[0], found[-1] + 1, parse_size(step)) if colon else found
            if stepped[MOST_VALUES:]:
                raise UsageError(f'"{item}" is over the limit of {MOST_VALUES} values')
            values += stepped
    except UsageError as error:
        raise UsageError(f"--set {name}: {error}") from None
    return values


def show_size(size: int) -> str:
    return f"2^{size.bit_length() - 1}" if size >= 1024 and size.bit_count() == 1 else str(size)
