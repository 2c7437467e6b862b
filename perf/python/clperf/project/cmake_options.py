"""The settings with which a revision is configured as the user's build was.

They are the toolchain, and every option that the user set. An option that the user left alone is
not among them, so a commit that changes its default shows in the comparison.
"""

import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.project import cmake_cache, git, staleness, written_settings
from clperf.project.build import Build
from clperf.project.written_settings import CMAKE_FILES
from clperf.system import files, git_files, machine, process
from clperf.system.file_kinds import COMPILED_SUFFIXES
from clperf.system.home import CMAKE_PACKAGE

TOOLCHAIN_PREFIXES = ("CMAKE_CXX_FLAGS", "CMAKE_CUDA_FLAGS")
TOOLCHAIN = (
    "CMAKE_BUILD_TYPE",
    "CMAKE_CXX_COMPILER",
    "CMAKE_CXX_COMPILER_LAUNCHER",
    "CMAKE_CUDA_ARCHITECTURES",
    "CMAKE_CUDA_COMPILER",
    "CMAKE_PREFIX_PATH",
    "CMAKE_TOOLCHAIN_FILE",
    "CLPERF_NATIVE_PEERS",
    "CLPERF_PEERS",
    "CLPERF_UNITY_BUILD",
    "clperf_DIR",
)
# Where a build writes. With the user's values, a revision's would replace their files.
_OUTPUT_PLACE = re.compile(r"CMAKE_\w+_OUTPUT_DIRECTORY\w*|\w+_OUTPUT_PATH|FETCHCONTENT_BASE_DIR")
# These change no workload, and would only make a revision slower to build, or fail.
LEFT_OUT = (
    *("CLPERF_BUILD_TESTS", "CLPERF_WERROR", "CMAKE_MAKE_PROGRAM"),
    *("GITCOMMAND", "MAKECOMMAND", "SITE"),
)
# Configuring does not write to a file this large, so the copy of the work tree can link to it.
LARGEST_COPIED = 1 << 20


def flags(settings: dict[str, str]) -> list[str]:
    return [f"-D{name}={value}" for name, value in settings.items()]


def environment() -> list[str]:
    """For any CMake that clperf starts. It finds this clperf, unless it is told of another."""
    prefixes = filter(None, [os.environ.get("CMAKE_PREFIX_PATH"), str(CMAKE_PACKAGE)])
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or machine.usable_cores()
    return [f"CMAKE_PREFIX_PATH={':'.join(prefixes)}", f"CMAKE_BUILD_PARALLEL_LEVEL={jobs}"]


def _settable(folder: Path) -> dict[str, str]:
    return {
        name: entry.value
        for name, entry in sorted(cmake_cache.read(folder).items())
        if entry.type not in ("INTERNAL", "STATIC") and name not in LEFT_OUT
    }


def _configure_copy(top: Path, paths: list[Path], like: Build, settings: dict[str, str]) -> str:
    """Returns the cache that CMake made; raises ClperfError with what it said if it failed.

    Configuring may write among the sources, and the user's are only read.
    """
    with tempfile.TemporaryDirectory() as scratch:
        tree, build = Path(scratch).resolve() / "tree", Path(scratch).resolve() / "build"
        for path in paths:
            copy = tree / path.relative_to(top)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path.is_file() and path.stat().st_size <= LARGEST_COPIED:
                shutil.copy(path, copy)
            else:
                copy.symlink_to(path)
        source = tree / git.place_in_repository(like.source)
        command: process.Command = ["cmake", "-S", source, "-B", build, *flags(settings)]
        if (done := process.run(command, environment=environment())).code != 0:
            raise ClperfError(done.stderr.strip())
        text = os.fsdecode((build / cmake_cache.FILE_NAME).read_bytes())
        return text.replace(str(tree), str(top)).replace(str(build), str(like.folder.resolve()))


def _likely_required(like: Build, complaint: str) -> list[list[str]]:
    """What a project may refuse to configure without, the likeliest first. An option that is on or
    off counts only if CMake's complaint names it."""
    entries = cmake_cache.read(like.folder)
    names = [
        n for n in _settable(like.folder) if str(like.folder.resolve()) not in entries[n].value
    ]
    return [
        [name for name in names if entries[name].type == "UNINITIALIZED"],
        [name for name in names if re.search(rf"\b{re.escape(name)}\b", complaint)],
        [name for name in names if entries[name].type in ("PATH", "FILEPATH")],
        [name for name in names if name.startswith(TOOLCHAIN_PREFIXES)],
    ]


def _find_defaults(top: Path, paths: list[Path], like: Build, given: dict[str, str]) -> str:
    """A cache that holds only what the project chose by itself."""
    settings = _settable(like.folder)
    while True:
        try:
            lines = _configure_copy(top, paths, like, given).splitlines(keepends=True)
            return "".join(line for line in lines if line.partition(":")[0] not in given)
        except ClperfError as error:
            guesses = (set(names) - set(given) for names in _likely_required(like, str(error)))
            if not (more := next(filter(None, guesses), None)):
                raise ClperfError(
                    f"the options that you set in {like.folder} cannot be told from the project's "
                    f"defaults, since a fresh copy of it does not configure: {error}"
                ) from None
            given = given | {name: settings[name] for name in sorted(more)}


def _defaults(like: Build, toolchain: dict[str, str]) -> dict[str, str]:
    """What a fresh build of the work tree would hold."""
    top = Path(git.top_folder(like.source))
    names = staleness.outside(like.folder, top, git_files.tracked(top) | git_files.untracked(top))
    paths = [top / name for name in names if os.path.lexists(top / name)]
    asked = [top, like.folder, _settable(like.folder), toolchain]
    digest = hashlib.sha256(os.fsencode(repr(asked)))
    for path in paths:
        if path.is_file() and (path.name == "CMakeLists.txt" or path.suffix == ".cmake"):
            digest.update(path.read_bytes())
    kept = files.cache_folder() / "cmake-defaults" / digest.hexdigest()[:16]
    if not (kept / cmake_cache.FILE_NAME).exists():
        found = _find_defaults(top, paths, like, toolchain)
        files.write_atomically(kept / cmake_cache.FILE_NAME, found)
    return _settable(kept)


def _is_output_place(name: str, value: str) -> bool:
    return bool(_OUTPUT_PLACE.fullmatch(name)) and os.path.isabs(value)


def writing_in(build: Path, settings: dict[str, str], users_build: Path) -> dict[str, str]:
    def own(name: str, place: Path) -> Path:
        is_inside = place.is_relative_to(users_build)
        return build / (place.relative_to(users_build) if is_inside else name)

    return {
        name: str(own(name, Path(value).resolve())) if _is_output_place(name, value) else value
        for name, value in settings.items()
    }


def for_night(like: Build | None, project: Path) -> dict[str, str]:
    """A night may run in a folder that git does not know, where there is only one version."""
    if like and like.is_made_from(project) and git.resolve(project, "HEAD") is None:
        own = str(like.folder.resolve())
        settings = {n: value for n, value in _settable(like.folder).items() if own not in value}
    else:
        settings = of_build(like, project)
    return {name: value for name, value in settings.items() if not _is_output_place(name, value)}


def of_build(like: Build | None, project: Path) -> dict[str, str]:
    """A build of another project, such as clperf's own, lends only its toolchain."""
    settings = _settable(like.folder) if like else {}
    if like is None or not settings:
        return {}
    toolchain = {
        name: value
        for name, value in settings.items()
        if (name in TOOLCHAIN or name.startswith(TOOLCHAIN_PREFIXES)) and value != "NOTFOUND"
    }
    if not like.is_made_from(project):
        return toolchain
    # A project, or its toolchain file, can have flags of its own.
    toolchain = {name: value for name, value in toolchain.items() if name in TOOLCHAIN}
    defaults = _defaults(like, toolchain)
    return toolchain | {name: v for name, v in settings.items() if defaults.get(name) != v}


def _at_commit(like: Build, name: str, value: str, commit: str) -> str | None:
    """The setting's value for the commit; None leaves it to the commit's default."""
    source = like.source
    then, now = (written_settings.as_defaults(source, name, *at) for at in ([commit], []))
    if now and value in then - now and name not in TOOLCHAIN:
        raise ClperfError(
            f"{like.folder} has {name}={value}, the default of commit {commit[:10]}, "
            "which has changed since; that would hide the change, so take the new default with "
            f"`cmake -U {name} {like.folder}`, and build again"
        )
    if is_preset := value in (in_presets := written_settings.in_presets(source, name)):
        then, now = written_settings.in_presets(source, name, commit), in_presets
    # Most people ask for Release whatever the default is, and no old side may be the slower for it.
    if value not in now - then or value == "Release":
        return value
    if len(former := then - now) == 1 and not re.search(r"\$|^Debug$", min(former)):
        return min(former)
    is_added = is_preset and not then and name not in TOOLCHAIN
    return None if is_added and written_settings.has_presets(source, commit) else value


def for_commit(like: Build | None, project: Path, commit: str) -> dict[str, str]:
    """A value that today's presets or CMake files have in place of the commit's is changed back.
    And CMake keeps an option's value when its default changes, so that it looks like the user's.
    That is refused."""
    settings = of_build(like, project)
    if like is None or not like.is_made_from(project):
        return settings
    names = settings.keys() - TOOLCHAIN | settings.keys() & {"CMAKE_BUILD_TYPE"}
    then = settings | {name: _at_commit(like, name, settings[name], commit) for name in names}
    return {name: value for name, value in then.items() if value is not None}


def local_files(like: Build, commit: str) -> list[Path]:
    """The user's own settings: files that git ignores, which their build has read, and which the
    commit takes only if they are there."""
    top, generated = Path(git.top_folder(like.source)), like.folder.resolve()
    holder = git.holder_of(top, commit) or top
    asking = git.ask(holder, "grep", "-hE", "OPTIONAL|EXISTS", commit, "--", *CMAKE_FILES) or ""
    read = staleness.read_by_cmake(like.folder) if asking else set()
    compiled = (f"*{suffix}" for suffix in COMPILED_SUFFIXES)
    if headers := git.ask(holder, "grep", "-hF", "__has_include", commit, "--", *compiled):
        read |= set(map(Path, staleness.inputs_of(like.folder)))
    names = set(re.findall(r"[\w.+-]+", f"{asking} {headers}"))
    own = (p for p in read if p.is_relative_to(top) and not p.is_relative_to(generated))
    return sorted(path for path in own if path.name in names and git.ignores(path, top))


def moved(settings: dict[str, str], top: str, checkout: Path) -> dict[str, str]:
    """A path into the work tree becomes the checkout's, where that has it."""

    def in_checkout(found: re.Match[str]) -> str:
        there = f"{checkout}{found[1]}"
        return there if os.path.exists(there) else found[0]

    path = re.compile(re.escape(top) + r"""((?:/[^;\s"']*)?)(?![^;\s"'])""")
    return {name: path.sub(in_checkout, value) for name, value in settings.items()}
