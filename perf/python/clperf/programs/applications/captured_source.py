"""Makes one self-contained source, and its options, of what a program gave the compiler."""

import os
import re
import shlex
import tempfile
from pathlib import Path

from clperf.manifests import sources
from clperf.programs.applications.place import Place
from clperf.programs.ledger import Entry, as_bytes, as_text

# Each may have its value in the next word, and that may be in quotes.
_FLAG = r"""(?:^|\s)-{}\s*((?:"[^"]*"|'[^']*'|\\.|\S)+)"""
_INCLUDE, _DEFINE = re.compile(_FLAG.format("I")), re.compile(_FLAG.format("D"))


def _unquoted(word: str) -> str:
    try:
        return "".join(shlex.split(word))
    except ValueError:
        return word


def _with_includes(unit: Entry, options: str, folder: Path, place: Place) -> bytes:
    source = as_bytes(unit["source"])
    if not re.search(rb"^\s*#\s*include", source, re.MULTILINE):
        return source
    named = [(folder / _unquoted(word)).resolve() for word in [*_INCLUDE.findall(options), "."]]
    # A header that the program wrote itself is in the run's own place.
    folders = [f for each in named for f in (place.folder / "files" / each.relative_to("/"), each)]
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        for header in unit["headers"]:
            path = home / os.path.normpath("/" + as_text(header["name"])).lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(as_bytes(header["text"]))
        (home / "captured source").write_bytes(source)
        text = sources.expand(home / "captured source", home, [home, *folders], options)
    # The lines are now those of the capture's own file.
    return re.sub(r"(?m)^#line \d+ .*\n", "", text).encode()


def _with_defines(source: bytes, options: str) -> bytes:
    macros = [_unquoted(word).partition("=") for word in _DEFINE.findall(options)]
    defined = "".join(f"#define {name} {value if sign else 1}\n" for name, sign, value in macros)
    undone = "".join(f"#undef {name.partition('(')[0]}\n" for name, _, _ in macros)
    return defined.encode() + source + b"\n" + undone.encode()


def of_launch(launch: Entry, place: Place) -> tuple[bytes, str]:
    folder, units = Path(os.fsdecode(as_bytes(launch["folder"]))), launch["units"]
    given = [as_text(f"{unit['options']} {launch['options']}") for unit in units]
    texts = [_with_includes(u, own, folder, place) for u, own in zip(units, given, strict=True)]
    options = [_INCLUDE.sub("", own).strip() for own in given]
    if len(set(options)) == 1:
        return b"\n".join(texts), options[0]
    # Units that were compiled apart keep their own macros.
    rest = dict.fromkeys(word for own in options for word in _DEFINE.sub("", own).split())
    return b"".join(map(_with_defines, texts, options)), " ".join(rest)
