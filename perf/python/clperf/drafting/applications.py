"""Drafts an application's manifest, from what two runs of its command write."""

import filecmp
import json
import os
import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from clperf.drafting.writing import require_free
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import ClperfError, UsageError
from clperf.model.file_use import Tracing
from clperf.model.job import Job, Tools
from clperf.model.suites import Ending, Tests, ending_as
from clperf.model.units import listed
from clperf.programs import layer
from clperf.programs.applications import suites
from clperf.programs.applications.description import STDOUT, Application
from clperf.programs.applications.place import Place
from clperf.programs.applications.run import Run
from clperf.programs.ledger import Word
from clperf.programs.tracing import read_log
from clperf.system import files
from clperf.system.files import MemoryFile

TIMEOUT, GLANCE_SECONDS = 3600.0, 0.01
BUILD_HINT = '# build = ["make"]  if it is compiled, so that clperf can build other commits'
# Hidden files, and what programs keep for themselves.
_NO_OUTPUT = re.compile(r"(^|/)(\.[^./]|__pycache__/)")
# Those that choose a device, without which the command may do something else tomorrow.
_CHOOSES_DEVICE = re.compile(r"PYOPENCL_CTX|OPENCV_OPENCL_DEVICE|CLBLAST_(DEVICE|PLATFORM)")
# These may as well belong to the machine, so the draft only offers them.
_CONCERNS_OPENCL = re.compile(r"(?!CLPERF_)(.*OPENCL.*|(.*_)?(P?O?CL|GPU)(_.*)?|DEV|DEVICE)")
_INTERPRETER = re.compile(r"(python|pypy|perl|ruby|node|julia|java|(ba|z|da)?sh|env)[\d.]*")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _escaped(word: str) -> str:
    return _quoted(re.sub(r"\{(n|build)\}", r"{\g<0>}", word))


def _job(tools: Tools) -> Job:
    return Job(Path(), Case("", "", "", 1), Device("", "", "", "", ""), TIMEOUT, tools=tools)


def _launches_within(seconds: float, application: Application, tools: Tools) -> int:
    """From its first on, in a run that finds the caches of an earlier one. 0 if it ends by then."""
    place, counts = Place(), []
    for _ in range(2):
        with closing(Run(application, _job(tools), place)) as run:
            while run.code is None and not run.ledger.head[Word.LAUNCHES]:
                run.run_on(GLANCE_SECONDS)
            if run.code is None:
                run.run_on(seconds)
            counts.append(run.ledger.head[Word.LAUNCHES] if run.code is None else 0)
    return counts[-1]


def _written(application: Application, tools: Tools, place: Place) -> tuple[list[str], Run]:
    """Runs it. The paths are as its manifest would name them."""
    log = MemoryFile()
    job = replace(_job(tools), tracing=Tracing((), log.path))
    with closing(Run(application, job, place)) as run:
        run.run_on()
        try:
            run.require_success(but_for_tests=True)
        except ClperfError as error:
            raise ClperfError(
                f"cannot draft a manifest for {application.command[0]}: {error}"
            ) from None
    named, words = [], " ".join(application.command)
    for path in sorted(read_log(log.path)["private"]):
        relative = os.path.relpath(path, application.folder)
        if place.of(application, path).is_file() and not _NO_OUTPUT.search(relative):
            is_inside = not relative.startswith("../")
            if is_inside or relative in words:
                named.append(relative)
            elif path in words:
                named.append(path)
    return named, run


def _output_lines(application: Application, tools: Tools) -> tuple[list[str], Run]:
    first, run = _written(application, tools, Place())
    if run.marks.tests:
        return [], run
    # What the second run, which finds the first one's files, does not write again is a cache.
    try:
        second, again = _written(application, tools, Place(run.place))
    except ClperfError:
        second, again = _written(application, tools, Place())
    words = " ".join(application.command)

    def repeats(path: str) -> bool:
        one, other = (each.place.of(application, path) for each in (run, again))
        return other.is_file() and filecmp.cmp(one, other, shallow=False)

    results = [path for path in first if path in second or path in words]
    if not all(map(repeats, results)):
        # The gate removes outputs between runs, so one that is appended to repeats there.
        again = _written(application, tools, Place())[1]
    remark = "differs from run to run; list it with a tolerance, if it has values to compare"
    lines = [
        f"  {_escaped(p)}," if repeats(p) else f"  # {_escaped(p)},  {remark}" for p in results
    ]
    once = "was written by only one of two runs: a cache, or a result whose name changes"
    lines += [f"  # {_escaped(p)},  {once}" for p in sorted({*first, *second} - {*results})]
    if run.place.of(application, STDOUT).stat().st_size and repeats(STDOUT):
        lines.append(f'  # "{STDOUT}",  was the same twice; list it if it holds no times')
    return lines, again


def default_path(command: list[str]) -> Path:
    """Named after the program, or after the script that it interprets."""
    words = (Path(word) for word in command if re.fullmatch(r"[^-=][^=\s]*", word))
    name = next((word.stem for word in words if not _INTERPRETER.fullmatch(word.name)), "")
    # pytest would take a pytest.toml for its own.
    name = "tests" if name in ("pytest", "ctest") else name
    return Path(re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_") or "app").with_suffix(".toml")


def _notes_on(tests: Tests) -> list[str]:
    cases = sum(test.is_case for test in tests.values())
    notes = [f"{cases} of its {len(tests)} tests launch kernels and pass; each of those is a case"]
    if failed := ending_as(Ending.FAILED, tests):
        notes.append(f"tests that fail are left out: {listed(failed)}")
    return notes


def write_draft(
    command: list[str], output: Path, tools: Tools, seconds: float | None, *, overwrite: bool
) -> list[str]:
    """Returns what there is to say of it. With `seconds`, it is ended after about that long."""
    require_free(output, overwrite=overwrite)
    for word in (word for word in command if re.search("[\ud800-\udfff]", word)):
        raise UsageError(f"{word!a} is not UTF-8 text, which a manifest cannot hold")
    application = Application("", command, os.getcwd())
    launches = _launches_within(seconds, application, tools) if seconds else 0
    outputs, run = _output_lines(replace(application, first_launches=launches), tools)
    folder = os.path.relpath(Path.cwd(), output.resolve().parent)
    variables = {name: v for name, v in os.environ.items() if _CHOOSES_DEVICE.fullmatch(name)}
    offered = sorted(n for n in os.environ.keys() - variables if _CONCERNS_OPENCL.fullmatch(n))
    lines = [
        f"command = [{', '.join(map(_escaped, command))}]",
        *([f"folder = {_quoted(folder)}  # where it runs"] if folder != "." else []),
        *([BUILD_HINT] if command[0].startswith("./") else []),
        *([f"first_launches = {launches}  # about {seconds:g} s of them"] if launches else []),
        "",
        '# These must match the reference\'s. For a tolerance: { path = "out.png", atol = 1 }',
        '# For a file of raw numbers: { path = "out.bin", type = "float", rtol = 1e-5 }',
        "outputs = [",
        *outputs,
        "]",
        *(["", "[env]" if variables else "# [env]"] if variables or offered else []),
        *(f"{name} = {_escaped(value)}" for name, value in variables.items()),
        *(
            f"# {name} = ...  was set; give its value here if the program needs it"
            for name in offered
        ),
    ]
    files.write_atomically(output, "\n".join(lines) + "\n")
    notes = [] if run.ledger.was_opened else [layer.UNSEEN]
    if run.marks.tests:
        return notes + _notes_on(run.marks.tests)
    if all(line.lstrip().startswith("#") for line in outputs):
        notes.append("it lists no output, so a wrong result would pass")
    return list(filter(None, [*notes, suites.why_unseen(command)]))
