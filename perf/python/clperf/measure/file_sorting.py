"""Picks the user's files out of a tracer's log. A file is theirs unless it is shown to be the
system's, the driver's or clperf's."""

import contextlib
import os
import re
import stat
from collections import deque
from collections.abc import Collection
from pathlib import Path

from clperf.model import parts
from clperf.model.file_use import FileUse, Stamp, folders_above
from clperf.model.job import Job
from clperf.programs import driver_files, working_places
from clperf.programs.kinds import program_at
from clperf.programs.tracing import Log, parse_log
from clperf.system import files, packages

# Packages install here. /usr/local, /usr/src and /opt hold what people put there.
_INSTALLED = re.compile(r"/(usr(?!/(local|src|home)(/|$))|lib(32|64|x32)?|s?bin)(/|$)")
# What the system makes of its packages.
_DERIVED = re.compile(r"/__pycache__(/|$)|\.cache$|/locale-archive$")
# The settings and state of the machine, which no package lists. Disks are mounted in /run too.
_STATE = re.compile(r"/(etc|var/cache|run(?!/(media|mount|user|host)/)|dev(?!/shm/))(/|$)")
_DESKTOP = re.compile(r"/run/user/\d+/(bus$|(at-spi|dconf|pulse)(/|$)|pipewire-|wayland-)")
_SYSTEM_FOLDER = re.compile(r"/((usr/?)?(s?bin|lib\w*|share)?|etc|run|dev|var|var/cache)")
_KERNEL_OBJECT = re.compile(r"/(\w+)/\d+-\d+-\d+[^/]*/\1\.so$")
_CODE = re.compile(r"\.(so(\.[\d.]+)?|cl)$")


def _projects(job: Job) -> tuple[str, ...]:
    here = Path.cwd()
    homes = [here, job.executable.parent, program_at(job.executable).kernel_folder(here)]
    real = {os.path.realpath(home) for home in [*homes, job.executable.resolve().parent]}
    tops = {f for home in real for f in folders_above(home) if os.path.lexists(f"{f}/.git")}
    return tuple(sorted(folder for folder in real | tops if not _SYSTEM_FOLDER.fullmatch(folder)))


def _of_system(
    paths: Collection[str], stamps: dict[str, Stamp], projects: Collection[str]
) -> set[str]:
    inside = tuple(f"{folder}/" for folder in [*projects, os.path.realpath(files.cache_folder())])

    def deciding(path: str) -> str:
        """A link goes with what it leads to, and a missing file with its folder."""
        if path not in stamps:
            return os.path.dirname(path)
        return os.path.realpath(path) if stat.S_ISLNK(stamps[path].mode) else path

    def is_program(path: str) -> bool:
        return os.path.isfile(path) and bool(_CODE.search(path) or os.stat(path).st_mode & 0o111)

    system, doubtful = {"/"}, {}
    for path in paths:
        if not (_INSTALLED.match(path) or _STATE.match(path) or path == "/var/run"):
            continue
        real = deciding(path)
        if f"{real}/".startswith(inside):
            continue
        if (
            real == "/"
            or real.startswith(("/proc/", "/sys/"))
            or _DERIVED.search(real)
            or (_STATE.match(real) and not is_program(real))
        ):
            system.add(path)
        elif _INSTALLED.match(real) or _STATE.match(real):
            doubtful[path] = real
    owned = packages.owned(set(doubtful.values()))
    return system | {path for path, real in doubtful.items() if real in owned}


def _is_socket(address: str) -> bool:
    """A name that is no path stands for a port, or for a socket outside the file system."""
    if not address.startswith("/"):
        return True
    return os.path.exists(address) and stat.S_ISSOCK(os.stat(address).st_mode)


def _stamps_of_snapshot(job: Job) -> dict[str, Stamp]:
    """clperf itself reads some of these, as it does a manifest's data."""
    stamps = {}
    for path in program_at(job.executable).code_files(job.kernel_dir).values():
        with contextlib.suppress(OSError):
            stamps[os.path.realpath(path)] = Stamp.of(path.stat())
    return stamps


def _is_as(path: str, stamp: Stamp) -> bool:
    return os.path.lexists(path) and Stamp.of(os.lstat(path)) == stamp


def _sorted_out(job: Job, log: Log) -> FileUse:
    met = log["entry"] | log["list"] | log["look"] | log["update"] | log["read"]
    stamps = {path: Stamp(*map(int, text.split())) for path, text in met.items()}
    opened = log["read"].keys() | log["update"].keys()
    written = log["write"].keys() | {p for p in log["update"] if not _is_as(p, stamps[p])}
    # What lay in a folder that it renamed, and is gone again, was its own.
    for path in opened if written else []:
        if not (written.isdisjoint(folders_above(path)) or os.path.lexists(path)):
            written.add(path)
    peers = set(filter(_is_socket, log["connect"].keys() - log["bind"].keys()))
    named = opened.union(written, peers, *(log[k] for k in ("look", "list", "absent", "private")))

    projects, working = _projects(job), working_places.pattern(job)
    system = _of_system(named, stamps, projects)
    users = {p for p in named - system if not (working.fullmatch(p) or _DESKTOP.match(p))}
    passed = {f for place in working_places.places(job) for f in [place, *folders_above(place)]}
    program = os.path.realpath(job.executable)
    loaded_opencl = any("/libOpenCL" in path for path in log["read"])
    if loaded_opencl and (users & (met.keys() | peers)) - passed - written - {program}:
        users -= driver_files.of_job(job) - {program, *projects}

    read, listed = (opened & users) - written, log["list"].keys() & users
    looked_at = (log["look"].keys() & users) - read
    entries = {
        p for p in log["entry"] if p.rpartition("/")[0] in listed and not working.fullmatch(p)
    }
    outputs = (written | log["private"].keys()) & users
    gaps = [f"it talks to another process through {peer}" for peer in sorted(peers & users)]
    return FileUse(
        followed=bool(log["read"]),
        read=tuple(sorted(read)),
        looked_at=tuple(sorted(looked_at)),
        listed=tuple(sorted(listed)),
        stamps=_stamps_of_snapshot(job)
        | {p: stamps[p] for p in read | looked_at | listed | entries},
        absent=tuple(sorted((log["absent"].keys() & users) - written - passed)),
        outputs=tuple(sorted(outputs.union(*map(folders_above, outputs)))),
        installed=tuple(
            sorted(p for p in opened - users if _INSTALLED.match(p) and _CODE.search(p))
        ),
        gaps=(*gaps, *sorted(log["unseen"])),
        kernel_objects=tuple(sorted(filter(_KERNEL_OBJECT.search, log["read"]))),
        loaded_opencl=loaded_opencl,
        wrote=bool(written & users),
        redirected=bool(log["moved"]),
        case=parts.whole_of(job.case).name,
        projects=projects,
        passed_through=tuple(sorted(passed)),
    )


_latest: deque[tuple[bytes, FileUse]] = deque(maxlen=2)
"""Of the old and the new side."""


def sorted_out(job: Job, log_file: str) -> FileUse:
    """An application's parts are given the log of the whole's run, which need not be read again."""
    log, whole = Path(log_file).read_bytes(), parts.whole_of(job.case).name
    for known, used in reversed(_latest) if parts.part_of(job.case) else []:
        if (known, used.case) == (log, whole):
            return used
    _latest.append((log, used := _sorted_out(job, parse_log(log))))
    return used
