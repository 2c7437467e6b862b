"""The values that a project's own files give its CMake settings, in the work tree or at a commit.

A build's cache does not say where a value came from. One that today's files hold, and a commit's do
not, is a change of the project and no choice of the user's.
"""

import json
import re
from pathlib import Path

from clperf.project import git

CMAKE_FILES = ("*CMakeLists.txt", "*.cmake")
_PRESETS = "*Presets.json"


def _lines(source: Path, name: str, paths: tuple[str, ...], *commit: str) -> str:
    holder = git.holder_of(source, *commit) if commit else source
    return git.ask(holder or source, "grep", "-hwF", "-C3", "-e", name, *commit, "--", *paths) or ""


def as_defaults(source: Path, name: str, *commit: str) -> set[str]:
    text, start = _lines(source, name, CMAKE_FILES, *commit), rf"\s*\(\s*{re.escape(name)}\s+"
    options = re.findall(rf'(?i:option){start}"[^"]*"\s*"?([^\s")]*)', text)
    values = re.findall(rf'(?i:set){start}"?([^"()]*?)"?\s+CACHE\b', text)
    return {value or "OFF" for value in options} | {*values}


def in_presets(source: Path, name: str, *commit: str) -> set[str]:
    entry = rf'"{re.escape(name)}"\s*:\s*(?:{{[^}}]*?"value"\s*:\s*)?("(?:\\.|[^"\\])*"|true|false)'
    given = map(json.loads, re.findall(entry, _lines(source, name, (_PRESETS,), *commit)))
    texts = (value if isinstance(value, str) else str(value).upper() for value in given)
    return {text.replace("${sourceDir}", str(source)) for text in texts}


def has_presets(source: Path, commit: str) -> bool:
    return bool(_lines(source, "configurePresets", (_PRESETS,), commit))
