"""The folder that takes whatever a run of an application writes."""

import contextlib
import functools
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.file_use import Redirect, Redirection
from clperf.programs import working_places
from clperf.programs.applications.description import STDOUT, Application
from clperf.system import files, process

# With less than this left, a write may have been cut short.
LEAST_FREE_BYTES = 64 << 10
_ADVICE = "name a larger folder in TMPDIR"


def _remove(folder: Path) -> None:
    with contextlib.suppress(OSError):
        files.remove_tree(folder)


@functools.cache
def _pipes(folder: str, words: tuple[str, ...]) -> list[str]:
    """The named pipes that the program may write: those beside it, and those that it is told."""
    named = [Path(folder, word.rpartition("=")[2]) for word in words]
    return [os.path.realpath(p) for p in [*Path(folder).glob("*"), *named] if _is_pipe(p)]


def _is_pipe(path: Path) -> bool:
    return os.path.exists(path) and path.is_fifo()


class Place:
    """It starts empty, or with what was written in another. It is removed with this object."""

    def __init__(self, like: "Place | None" = None) -> None:
        try:
            self.folder = Path(tempfile.mkdtemp(prefix=working_places.RUN_PREFIX)).resolve()
            self.remove = weakref.finalize(self, _remove, self.folder)
            for name in ("files", "outputs"):
                (self.folder / name).mkdir()
        except OSError as error:
            raise ClperfError(
                f"cannot write {error.filename}: {error.strerror}; {_ADVICE}"
            ) from None
        if like and any((like.folder / "files").iterdir()):
            copied = process.run(["cp", "-a", "--reflink=auto", like.folder / "files", self.folder])
            if copied.code != 0:
                self.require_room()
                raise ClperfError(f"cannot copy what its first run wrote: {copied.stderr.strip()}")

    def rules(self, application: Application, shared: Iterable[str]) -> Iterator[Redirect]:
        yield Redirect(Redirection.PRIVATE, str(self.folder / "files"))
        for path in {*shared, *(str(self.folder / name) for name in (STDOUT, "stderr", "outputs"))}:
            yield Redirect(Redirection.SHARED, path)
        for path in _pipes(application.folder, (*application.command, *application.env.values())):
            yield Redirect(Redirection.PIPE, path)
        for number, listed in enumerate(application.outputs):
            if listed.path != STDOUT:
                path = os.path.join(application.folder, listed.path)
                yield Redirect(Redirection.OUTPUT, path, str(self.folder / "outputs" / str(number)))

    def output(self, number: int, path: str) -> Path:
        """It exists if the run wrote that output. Only the tracer knows where its path led."""
        return self.folder / (STDOUT if path == STDOUT else f"outputs/{number}")

    def remove_outputs(self) -> None:
        for link in self.folder.glob("outputs/*.own"):
            files.remove_tree(link.readlink())

    def of(self, application: Application, path: str) -> Path:
        """Where to read the application's `path`, if it has written that."""
        if path == STDOUT:
            return self.folder / STDOUT
        named = Path(application.folder, path)
        return self.folder / "files" / named.parent.resolve().relative_to("/") / named.name

    def require_room(self) -> None:
        if shutil.disk_usage(self.folder).free < LEAST_FREE_BYTES:
            raise ClperfError(f"the temporary folder {self.folder.parent} is full; {_ADVICE}")
