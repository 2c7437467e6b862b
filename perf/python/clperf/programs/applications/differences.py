"""Says how two files that are not the same bytes differ, or that it is within their tolerance."""

import hashlib
import itertools
import math
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clperf.model.errors import UsageError
from clperf.model.outputs import is_too_wide
from clperf.programs.applications.description import RAW_TYPES, Listed
from clperf.system import picture_files

Arrays = dict[str, NDArray[Any]]

CHUNK = 1 << 20
_RAW = dict(zip(RAW_TYPES, ["f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4"], strict=True))
_NUMBER = re.compile(rb"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")

# Every run writes its outputs again, and mostly the same bytes.
_too_wide: dict[tuple[Listed, bytes], bool] = {}


def _numpy_arrays(path: Path) -> Arrays:
    found = np.load(path, mmap_mode="r")
    return {"": found} if isinstance(found, np.ndarray) else dict(found)


def _pixels(path: Path) -> Arrays:
    first, *others = (
        frame[..., 0] if frame.shape[-1] == 1 else frame for frame in picture_files.frames(path)
    )
    return {"": first} | {f"frame {number}": each for number, each in enumerate(others, start=2)}


def _decoded(listed: Listed, path: Path) -> Arrays | None:
    """By what the file holds, since the reference's copy has no suffix. Raises UsageError for a
    picture that cannot be read whole."""
    is_named_so = listed.path.lower().endswith(picture_files.WITHOUT_A_MARK)
    if not listed.type and (is_named_so or picture_files.is_picture(path)):
        return _pixels(path)
    try:
        if listed.type:
            return {"": np.memmap(path, _RAW[listed.type], "r")}
        arrays = _numpy_arrays(path)
    except (OSError, ValueError, EOFError, SyntaxError, zipfile.BadZipFile):
        return None
    return arrays if all(a.dtype.kind in "biufc" for a in arrays.values()) else None


def accepts_a_constant(listed: Listed, path: Path) -> bool:
    """Whether the tolerance is so wide that comparing with this file checks nothing."""
    with path.open("rb") as file:
        key = listed, hashlib.file_digest(file, "sha256").digest()
    if key not in _too_wide:
        try:
            arrays = [a for a in (_decoded(listed, path) or {}).values() if a.size]
        except UsageError:
            arrays = []
        _too_wide[key] = bool(arrays) and all(
            a.dtype.kind != "c"
            and is_too_wide(float(a.min()), float(a.max()), listed.rtol, listed.atol)
            for a in arrays
        )
    return _too_wide[key]


def _between_arrays(listed: Listed, found: NDArray[Any], expected: NDArray[Any]) -> str:
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        forms = [f"{array.shape} of {array.dtype}" for array in (found, expected)]
        return f"it holds {forms[0]}, and held {forms[1]}"
    count, first, largest = 0, 0, 0.0
    wide = np.result_type(found.dtype, np.float64)
    for start in range(0, found.size, CHUNK):
        now, before = (a.flat[start : start + CHUNK].astype(wide) for a in (found, expected))
        with np.errstate(all="ignore"):
            bad = ~np.isclose(now, before, listed.rtol, listed.atol, equal_nan=True)
            errors = np.nan_to_num(np.abs(now - before)[bad], nan=np.inf, posinf=np.inf)
        if bad.any():
            first = first if count else start + int(bad.argmax())
            count, largest = count + int(bad.sum()), max(largest, float(errors.max()))
    if not count:
        return ""
    index = [int(i) for i in np.unravel_index(first, found.shape)]
    return (
        f"at {index} it has {found.flat[first]}, where {expected.flat[first]} is due; "
        f"{count} of {found.size} values differ, by up to {largest:.3g}"
    )


def _is_text(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" not in file.read(CHUNK)


def _lines_agree(listed: Listed, now: bytes, before: bytes) -> bool:
    """The numbers within the tolerance, and the words between them but for their spacing."""
    if listed.exact:
        return now == before
    ours, theirs = _NUMBER.split(now), _NUMBER.split(before)
    if [text.split() for text in ours[::2]] != [text.split() for text in theirs[::2]]:
        return False
    return all(
        a == b or abs(float(a) - float(b)) <= listed.atol + listed.rtol * abs(float(b)) < math.inf
        for a, b in zip(ours[1::2], theirs[1::2], strict=True)
    )


def _between_texts(listed: Listed, found: Path, expected: Path) -> str:
    def shown(line: bytes | None) -> str:
        return "missing" if line is None else repr(line.decode(errors="replace").rstrip("\n")[:100])

    with found.open("rb") as ours, expected.open("rb") as theirs:
        bad = (
            (number, now, before)
            for number, (now, before) in enumerate(itertools.zip_longest(ours, theirs), start=1)
            if now is None or before is None or not _lines_agree(listed, now, before)
        )
        for number, now, before in bad:
            others = sum(1 for _ in bad)
            more = f"; {others + 1} lines differ" if others else ""
            return f"line {number} is {shown(now)}, and was {shown(before)}{more}"
    return ""


def _between_bytes(found: Path, expected: Path) -> str:
    sizes = found.stat().st_size, expected.stat().st_size
    if sizes[0] != sizes[1]:
        return f"it has {sizes[0]} bytes, and had {sizes[1]}"
    now, before = (np.memmap(path, np.uint8, "r") for path in (found, expected))
    return "as bytes, " + _between_arrays(Listed(""), now, before)


def between(listed: Listed, found: Path, expected: Path) -> str:
    """Empty if they agree."""
    try:
        now, before = _decoded(listed, found), _decoded(listed, expected)
    except UsageError as error:
        return f"its bytes differ, and {error}"
    if now is not None and before is not None:
        if now.keys() != before.keys():
            return f"it holds the arrays {', '.join(now)}, and held {', '.join(before)}"
        for name in now:
            if difference := _between_arrays(listed, now[name], before[name]):
                return f"in {name}, {difference}" if name else difference
        hint = "its values are the same, but its bytes are not; atol = 0 would compare the values"
        return hint if listed.exact else ""
    if _is_text(found) and _is_text(expected):
        return _between_texts(listed, found, expected)
    hint = "" if listed.exact else "; a tolerance needs the `type` of a raw file's elements"
    return _between_bytes(found, expected) + hint
