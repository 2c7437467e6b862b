"""Keeps an option that names an output from replacing any file but an earlier one of its kind."""

import argparse
import os
import re
from collections.abc import Iterator
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.store import own_files
from clperf.system import files

# Tuning, baselines and references have a schema too, but no option writes them.
_JSON = rb'\{\s*"schema": ?\d+(?!\d|,\s*("entries"|"device": "[^\n]*\s*"recordings"))'
# How a file that each option has written begins, by the option's name in `args`.
_PLOT = rb"(?s)\xff\xd8\xff|(\x89PNG|%PDF|<\?xml).*Matplotlib"
_BEGINNINGS = {
    "json": _JSON,
    "profiles": _JSON,
    "trace": rb'\{"displayTimeUnit"',
    "markdown": rb"### clperf",
    "junit": rb"<\?xml[^>]*>\s*<testsuites",
    "csv": rb"site,device,case,",
    "samples": rb"size,ns\n",
    "plot": _PLOT,
    "plot_file": _PLOT,
    # It is added to, and other steps of a job write it too.
    "summary": rb"[^\0]*\Z",
}


def _inputs(args: argparse.Namespace) -> Iterator[str]:
    """Every file that the other arguments name, or a manifest among them does."""
    for name, value in vars(args).items():
        for word in [] if name in _BEGINNINGS else value if isinstance(value, list) else [value]:
            if isinstance(word, str | Path) and os.path.isfile(word):
                yield str(word)
                if Path(word).suffix == ".toml":
                    text = files.read_text(Path(word), errors="replace")
                    for quoted in re.findall(r"""["']([^"'\n\0]+)["']""", text):
                        yield os.path.join(os.path.dirname(word), quoted)


def _is_replaceable(name: str, path: Path) -> bool:
    if name == "summary" and path.suffix.lower() not in ("", ".md", ".markdown", ".txt"):
        return False
    with path.open("rb") as file:
        return bool(re.match(_BEGINNINGS[name], file.read(files.LARGEST_FILE)))


def refuse_overwriting(args: argparse.Namespace) -> None:
    for name, path in vars(args).items():
        if name not in _BEGINNINGS or not isinstance(path, Path) or files.is_stream(path):
            continue
        own_files.note(path)
        if not (path.exists() and path.stat().st_size):
            continue
        option = f"--{name.replace('_', '-')}"
        if any(os.path.isfile(other) and path.samefile(other) for other in _inputs(args)):
            raise UsageError(f"{option} would replace {path}, which is an input; name another file")
        if not _is_replaceable(name, path):
            raise UsageError(
                f"{option} takes the name of a file to write, and {path} holds something that "
                f"{option} did not write; name another file"
            )
