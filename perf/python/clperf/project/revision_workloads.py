"""The workloads of a git revision: its own, and those of today that it is too old to have."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from clperf.model.errors import ClperfError, UsageError
from clperf.model.job import TRACER
from clperf.programs import kinds
from clperf.project import cmake_builds, cmake_cache, cmake_options, git, revisions
from clperf.project.build import Build, own_tool
from clperf.project.lending import Loan
from clperf.project.revisions import Checkout, Revision
from clperf.project.written_settings import CMAKE_FILES
from clperf.system import ctest_run, file_kinds, files

_ALL_WORKLOADS = "clperf-workloads"


def mentions(project: Path, pattern: str, *commit: str) -> bool:
    """Whether the project's CMake does, in the work tree or at the commit."""
    holder = git.holder_of(project, *commit) if commit else project
    return (
        git.run(holder or project, "grep", "-qiE", pattern, *commit, "--", *CMAKE_FILES).code != 1
    )


def names_workloads(project: Path, *commit: str) -> bool:
    return mentions(project, "clperf_add|perf_", *commit)


def _fails_to_load(path: Path) -> bool:
    """False for a program, which would have to be started."""
    try:
        if kinds.is_named_like_program(path):
            kinds.program_at(path).describe((), 0)
    except ClperfError:
        return True
    return False


def _generator_of(manifest: Path) -> Path | None:
    """The CMake build folder that holds a source of this one, if any does."""
    if not (manifest.exists() and kinds.is_named_like_program(manifest)):
        return None
    used = [] if _fails_to_load(manifest) else kinds.program_at(manifest).sources()
    folders = (folder for path in used for folder in path.resolve().parents)
    builds = (f for f in folders if (f / cmake_cache.FILE_NAME).exists())
    return next((f for f in builds if not manifest.resolve().is_relative_to(f)), None)


def of_files(revision: Revision, tools: Path, words: list[str], todays: Collection[str]) -> Build:
    """The manifests and programs that the words name. Those among `todays` are lent to it."""
    top, settings = revision.top, {}
    for word in words:
        if word not in todays and not Path(word).resolve().is_relative_to(top):
            raise UsageError(f"{word} is not in the repository at {top}")
    if generator := next(filter(None, (_generator_of(Path(word)) for word in words)), None):
        like = Build(generator, may_be_empty=True)
        revision = replace(revision, project=like.source)
        settings = cmake_options.for_commit(like, like.source, revision.commit)
    key = sorted(str(Path(word).resolve()) for word in todays)
    key += [str(generator), *cmake_options.flags(settings)] if generator else []
    with revisions.checked_out(revision, key, own_tool(TRACER, tools)) as checkout:
        if generator:
            cmake_builds.configure(checkout, settings, generator)
            cmake_builds.make(checkout)
        loans = {word: Loan(checkout, top, generator) for word in words if word in todays}
        paths = {
            word: loans[word].of(Path(word))
            if word in loans
            else checkout.file(Path(word).resolve())
            for word in words
        }
    given = {word: path for word, path in paths.items() if path}
    build = Build(tools, (), given, redirects=checkout.overlays(generator), only_given=True)
    build.lent = {build.find(word) or word: loan.copies for word, loan in loans.items()}
    return build


def _targets_for(lender: Build, name: str) -> list[str] | None:
    """What a commit has to build for a workload that it is lent. None stands for everything."""
    if written := lender.command_of(name):
        return files.read_text(written.with_suffix(".targets")).splitlines() or None
    is_built = lender.program(name).needs_build or _generator_of(lender.executables[name])
    return None if is_built else []


def _take_back(checkout: Checkout) -> None:
    """What an earlier command has lent must not pass for the commit's own."""
    for mark in (checkout.home / "lent-workloads").glob("*"):
        (checkout.build / "perf" / mark.name).unlink(missing_ok=True)
        mark.unlink()


def _lend(checkout: Checkout, lender: Build, name: str) -> Loan:
    path, origin = lender.executables[name], lender.checkout or checkout.revision.top
    loan, link = (
        Loan(checkout, origin, lender.folder.resolve()),
        checkout.build / "perf" / path.name,
    )
    files.write_atomically(checkout.home / "lent-workloads" / path.name, "")
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(loan.of(path))
    return loan


def _targets_of(names: Sequence[str], known: set[str]) -> list[str | None]:
    targets = {target.lower(): target for target in known}
    return [targets.get(f"clperf_{name}") or targets.get(f"perf_{name}") for name in names]


def _make_together(checkout: Checkout, found: list[str | None], known: set[str]) -> None:
    """Make would build several targets one after another."""
    # Even with nothing to do it takes a second, which each of CTest's tests would pay.
    run, marks = ctest_run.identity(), checkout.home / "made"
    made = {mark.name for mark in marks.glob("*") if files.read_text(mark) == run}
    targets = wanted = [each for each in dict.fromkeys(found) if each and each not in made]
    workloads = {target for target in known if target.startswith("perf_")}
    if len(workloads) > 1 and workloads <= {*wanted} and _ALL_WORKLOADS in known:
        wanted = [_ALL_WORKLOADS, *(target for target in wanted if target not in workloads)]
    if wanted:
        cmake_builds.make(checkout, wanted)
    if run:
        for target in targets:
            files.write_atomically(marks / target, run)


def _make_own(checkout: Checkout, names: list[str], along: Sequence[str], known: set[str]) -> None:
    """Only if the commit has no target for a name does it build all, to show what it has."""
    if {*along} - {*names} and not Build.executables_in(checkout.build).keys() >= {*names}:
        # One build keeps all cores busy. The next names what has failed, if that matters.
        with suppress(ClperfError):
            _make_together(checkout, _targets_of([*names, *map(str.lower, along)], known), known)
    _make_together(checkout, found := _targets_of(names, known), known)
    linked = Build.executables_in(checkout.build)
    lacks_source = any(_fails_to_load(linked[name]) for name in linked if name.lower() in names)
    if lacks_source or not (names and all(found)):
        cmake_builds.make(checkout)


def of_cmake(
    revision: Revision,
    like: Build | None,
    workloads: list[str],
    lender: Build | None = None,
    along: Sequence[str] = (),
) -> Build:
    """Builds `workloads`, or all, as `like` was built. `lender` is a build of today. Those
    `along` are built too, unless `workloads` are there already."""
    project, commit = revision.project, revision.commit
    revisions.require(revision)
    settings = cmake_options.for_commit(like, project, commit)
    users = like.folder if like and like.is_made_from(project) else None
    names = [name.strip().lower().removeprefix("perf_") for name in workloads]
    needs = {
        name: _targets_for(lender, name)
        for name, path in (lender.executables.items() if lender else ())
        if lender and path.is_symlink() and (not names or name.lower() in names)
    }
    has_own = lender is None or names_workloads(project, commit)
    key = [git.place_in_repository(project), *cmake_options.flags(settings)]
    local = cmake_options.local_files(like, commit) if like and users else []
    key += map(file_kinds.label_of, local)
    tracer = own_tool(TRACER, *(each.folder for each in (like, lender) if each))
    with revisions.checked_out(revision, key, tracer) as checkout:
        for path in (path for path in local if not checkout.file(path)):
            copy = checkout.tree / path.relative_to(revision.top)
            files.write_atomically(copy, path.read_bytes())
        _take_back(checkout)
        is_cmake = lender is None or (checkout.project / "CMakeLists.txt").exists()
        builds = is_cmake and (has_own or any(each != [] for each in needs.values()))
        known = cmake_builds.configure(checkout, settings, users) if builds else set()
        perf, loans = checkout.build / "perf", {}
        for name, targets in needs.items():
            is_own = (perf / "baselines-of" / name).exists() or (
                perf / f"perf_{name}.toml"
            ).exists()
            if lender and not is_own and known.issuperset(targets or []):
                if builds and targets != []:
                    cmake_builds.make(checkout, targets or [])
                loans[name] = _lend(checkout, lender, name)
        own = [name for name in names if name not in map(str.lower, loans)]
        if builds and has_own and (own or not names):
            _make_own(checkout, own, along, known)
        build = Build(checkout.build, redirects=checkout.overlays(users), may_be_empty=bool(lender))
    build.lent = {name: loan.copies for name, loan in loans.items()}
    return build
