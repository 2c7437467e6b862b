#!/usr/bin/env python3
"""Counts the small mechanical edits to kernels that `check` calls wrong.

Give it manifests of one kernel each, as `init` drafts them. Each is copied with its folder and
recorded at its smallest size. Then it is checked after each edit, with next to no time for timing.
A line of JSON for each edit goes to stdout, and the counts to stderr. `--again` takes such lines,
to try the same edits on another version, or only those that survived.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_INSIDE = r"(?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*"
_AFTER_VALUE = r"(?<=[\w)\]])(?<!\de)(?<!\breturn)\s*"
# By kind: patterns, and what takes their place.
FAULTS = {
    "operator": [
        (_AFTER_VALUE + r"\+(?![+=])", " - "),
        (_AFTER_VALUE + r"-(?![-=>])", " + "),
        (_AFTER_VALUE + r"\*(?!=)", " + "),
        (_AFTER_VALUE + r"/(?!=)", " * "),
        (r"\+=", "-="),
        (r"&&", "||"),
        (r"\|\|", "&&"),
        (r"==", "!="),
    ],
    "bound": [
        (r"(?<![-<>])([<>])(?![<>=])", r"\1="),
        (r"(?<![<>])([<>])=", r"\1"),
        (r"(\bfor\s*\([^;=]*=\s*)0\s*;", r"\g<1>1;"),
    ],
    "sign": [
        (r"([=(,*]\s*)-(?![-=])", r"\1"),
        (r"\bf?abs\s*\(", "("),
        (r"\b(f?)min\b(?=\s*\()", r"\1max"),
        (r"\b(f?)max\b(?=\s*\()", r"\1min"),
    ],
    "index": [
        (r"\[([^\[\]]+)\]", r"[(\1) + 1]"),
        (r"(get_\w+\s*\(\s*)0", r"\g<1>1"),
        (r"(get_\w+\s*\(\s*)1", r"\g<1>0"),
    ],
    "guard": [
        (rf"\bif\s*\({_INSIDE}\)(?=[\s{{]*(return|continue|break)\b)", "if (0)"),
        (rf"\bif\s*\({_INSIDE}\)(?![\s{{]*(return|continue|break)\b)", "if (1)"),
    ],
    "barrier": [(r"\bbarrier\s*\([^()]*\)", "")],
}
# All the replacements of one edit are made at once, in every place.
HARMLESS = {
    "other rounding": [
        (r"\A\{", "{\n#pragma OPENCL FP_CONTRACT OFF\n#pragma clang fp reassociate(on)\n"),
        (r"(?m)^\s*for\b", "\n#pragma unroll 2\nfor"),
    ],
    "other words": [
        (rf"\bif\s*\(({_INSIDE})\)", r"if (!((\1) == 0))"),
        (r"\bbarrier\s*\([^()]*\)\s*;", r"\g<0> \g<0>"),
        (
            r"get_global_id\s*(\(\s*\d\s*\))",
            r"(get_global_offset\1 + get_group_id\1 * get_local_size\1 + get_local_id\1)",
        ),
    ],
}


@dataclass(frozen=True)
class Edit:
    kind: str
    start: int
    end: int
    text: str


def body_of(source: str, kernel: str) -> tuple[int, str]:
    """Where it starts, and its text with comments and directives blanked."""
    plain = re.sub(r"(?ms)/\*.*?\*/|//.*?$|^[ \t]*#.*?$", lambda m: " " * len(m[0]), source)
    head = re.search(rf"\b{kernel}\s*\({_INSIDE}\)\s*(?=\{{)", plain)
    depth = 0
    for brace in re.finditer(r"[{}]", plain[head.end() :]) if head else []:
        depth += 1 if brace[0] == "{" else -1
        if head and depth == 0:
            return head.end(), plain[head.end() : head.end() + brace.end()]
    return 0, ""


def faults(source: str, manifest: dict[str, Any]) -> Iterator[Edit]:
    """In random order, with the kinds taking turns."""
    start, body = body_of(source, manifest["kernel"])
    sizes = [arg["name"] for arg in manifest["args"] if arg.get("value") == "n"]
    confusions = [(rf"\b{a}\b", b) for a in sizes for b in sizes if a != b]
    draw, turns = random.Random(manifest["kernel"]), []
    for kind, rules in (FAULTS | {"other size": confusions}).items():
        found = [(m, new) for pattern, new in rules for m in re.finditer(pattern, body)]
        for turn, (m, new) in enumerate(draw.sample(found, len(found))):
            edit = Edit(kind, start + m.start(), start + m.end(), m.expand(new))
            turns.append((turn + draw.random(), edit))
    return (edit for _, edit in sorted(turns, key=lambda each: each[0]))


def harmless(source: str, manifest: dict[str, Any]) -> Iterator[Edit]:
    start, body = body_of(source, manifest["kernel"])
    for kind, rules in HARMLESS.items():
        text = whole = source[start : start + len(body)]
        for pattern, new in rules:
            text = re.sub(pattern, new, text)
        if text != whole:
            yield Edit(kind, start, start + len(body), text)


def edits_in(lines: Path, manifest: Path) -> list[Edit]:
    rows = map(json.loads, lines.read_text().splitlines())
    own = (row for row in rows if row["manifest"] == str(manifest) and row["kind"])
    return [Edit(row["kind"], row["start"], row["end"], row["text"]) for row in own]


def judged(path: Path, given: list[Edit], args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """`path` is a copy, whose source this edits. Unless edits are `given`, it makes them up."""
    manifest = tomllib.loads(path.read_text())
    file = path.parent / manifest["source"]
    source, report = file.read_text(errors="replace"), path.with_name("verdicts.json")
    settings = os.environ | {"CLPERF_CACHE_DIR": str(path.parent.parent / "cache")}

    def clperf(*words: str | Path) -> int:
        smallest = ["--sizes", str(manifest["sizes"][0]), "--timeout", "20"]
        command = [sys.executable, args.clperf.absolute(), *words, path, *smallest]
        return subprocess.run(
            command, cwd=path.parent, env=settings, capture_output=True
        ).returncode

    if clperf("baseline", "record", "--processes", "2"):
        yield {"kind": "", "verdict": "not recorded"}
        return
    left = len(given) or args.count
    for edit in given or (harmless if args.harmless else faults)(source, manifest):
        file.write_text(source[: edit.start] + edit.text + source[edit.end :])
        hurry = ["--threshold", "900%", "--no-all-cores", "--case-budget", "0.001"]
        clperf("check", "--json", report, *hurry)
        # The others are about building and memory.
        verdict, *_ = json.loads(report.read_text())["verdicts"]
        report.unlink()
        if "does not build" not in verdict["message"]:
            found = {"verdict": verdict["verdict"], "message": verdict["message"]}
            yield vars(edit) | found | {"line": source.count("\n", 0, edit.end) + 1}
            if not (left := left - 1):
                break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("manifests", type=Path, nargs="+", metavar="MANIFEST")
    add("--count", type=int, default=8, help="edits to each kernel; default: %(default)s")
    add("--harmless", action="store_true", help="make edits that change no answer")
    add("--again", type=Path, metavar="FILE", help="make the edits of an earlier output")
    add("--clperf", type=Path, default=Path(__file__).parents[1] / "perf.py", help="its perf.py")
    args = parser.parse_args()
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(args.manifests):
            given = edits_in(args.again, path) if args.again else []
            if args.again and not given:
                continue
            copy = shutil.copytree(path.parent, Path(folder, str(number)))
            for row in judged(copy / path.name, given, args):
                counts[row["verdict"]] += 1
                print(json.dumps({"manifest": str(path)} | row), flush=True)
    print(", ".join(f"{count} {name}" for name, count in counts.most_common()), file=sys.stderr)


if __name__ == "__main__":
    main()
