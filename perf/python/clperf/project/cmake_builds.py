"""Configures and builds a checkout with CMake, and no more of it than is asked for."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

from clperf.model.errors import ClperfError
from clperf.programs import confined_builds
from clperf.project import cmake_options, git
from clperf.project.revisions import AbsentError, Checkout
from clperf.system import documents, files, process
from clperf.system.console import tell

NOT_CMAKE = "name a manifest, or the build folder of the project with --build-dir"
SHOWN_LINES = 25
_FILE_API = ".cmake/api/v1"


def _step(command: process.Command, checkout: Checkout) -> None:
    environment = cmake_options.environment()
    finished = confined_builds.run(command, checkout.home, checkout.tracer, environment)
    if finished.code != 0:
        lines = (finished.stdout + finished.stderr).strip().splitlines()
        head = f"commit {checkout.revision.commit[:12]} does not build:"
        raise ClperfError("\n".join([head, *lines[-SHOWN_LINES:]]))


def _undo_stopped_build(build: Path, began: Path) -> None:
    """Make would take a half-written file for a finished one, so all that was written goes."""
    since = began.stat().st_mtime_ns
    for folder, _, names in os.walk(build):
        for path in (Path(folder, name) for name in names):
            if path.lstat().st_mtime_ns >= since:
                path.unlink()


def _link_build(checkout: Checkout, users_build: Path) -> None:
    """A manifest may name a kernel that is generated, by its path through the user's build."""
    top = checkout.revision.top
    if users_build.is_relative_to(top):
        link = checkout.tree / users_build.relative_to(top)
        if not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(checkout.build)


def _reply(path: Path) -> Any:
    return documents.parse_json(files.read_text(path, errors="replace"), path)


def _require_own_place(checkout: Checkout, target: Any) -> None:
    for made in (checkout.build / each["path"] for each in target.get("artifacts", [])):
        if not made.resolve().is_relative_to(checkout.home.resolve()):
            raise ClperfError(
                f"commit {checkout.revision.commit[:12]} is not built, since it would write "
                f"{made.resolve()} in place of your own; give its target {target['name']} a folder "
                "within the build folder"
            )


def configure(checkout: Checkout, settings: dict[str, str], users_build: Path | None) -> set[str]:
    """Unless the cache has that already. Returns the names of the targets."""
    source, commit = checkout.revision.project, checkout.revision.commit
    build, configured = checkout.build, checkout.home / "configured"
    if not (checkout.project / "CMakeLists.txt").exists():
        place = git.place_in_repository(source) + "CMakeLists.txt"
        advice = "" if (source / "CMakeLists.txt").exists() else f"; {NOT_CMAKE}"
        raise AbsentError(f"commit {commit[:12]} has no {place}{advice}")
    if not configured.exists():
        tell(f"building {commit[:12]} in {checkout.home}")
        shutil.rmtree(build, ignore_errors=True)
    elif (began := checkout.home / "building").exists():
        tell(f"going on with the build of {commit[:12]}, which did not finish")
        _undo_stopped_build(build, began)
        configured.unlink()
    users_build = (users_build or source / "build").resolve()
    if not configured.exists():
        files.write_atomically(build / _FILE_API / "query/codemodel-v2", "")
        settings = cmake_options.writing_in(build, settings, users_build)
        moved = cmake_options.moved(settings, str(checkout.revision.top), checkout.tree)
        _step(["cmake", "-S", checkout.project, "-B", build, *cmake_options.flags(moved)], checkout)
        configured.touch()
    _link_build(checkout, users_build)
    reply = max((build / _FILE_API).glob("reply/codemodel-v2-*.json"), key=os.path.getmtime)
    targets = _reply(reply)["configurations"][0]["targets"]
    for target in targets:
        _require_own_place(checkout, _reply(reply.with_name(target["jsonFile"])))
    return {target["name"] for target in targets}


def make(checkout: Checkout, targets: Collection[str] = ()) -> None:
    """With no targets, it builds all."""
    began = checkout.home / "building"
    began.touch()
    named = ["--target", *targets] if targets else []
    _step(["cmake", "--build", checkout.build, *named], checkout)
    began.unlink()
