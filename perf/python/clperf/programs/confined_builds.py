"""Runs a revision's build so that it replaces no file of the user's, as a step that installs a
library would. What it writes beyond its home is kept there, and only the old side sees it."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from clperf.model.file_use import Redirect, Redirection, Tracing
from clperf.programs import tracing
from clperf.system import process

_ELSEWHERE = "elsewhere"
# Compilers' caches lose nothing by a revision's entries, and make its build quicker.
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "CCACHE_DIR", "SCCACHE_DIR", "CUDA_CACHE_PATH")
_CACHES_AT_HOME = (".cache", ".ccache", ".nv")


def _rules(home: Path, scratch: str) -> tuple[Redirect, ...]:
    (own := home / _ELSEWHERE).mkdir(exist_ok=True)
    caches = [*map(os.environ.get, _CACHE_VARIABLES), *(f"~/{name}" for name in _CACHES_AT_HOME)]
    places = (os.path.expanduser(place) for place in [home, scratch, *caches] if place)
    shared = (Redirect(Redirection.SHARED, os.path.realpath(place)) for place in places)
    return Redirect(Redirection.PRIVATE, os.path.realpath(own)), *shared


def run(
    command: process.Command,
    home: Path,
    tracer: Path | None,
    environment: Sequence[str] = (),
    log: str = os.devnull,
) -> process.Finished:
    """A few tools cannot run under a tracer. So a build that fails there is tried without, unless
    it has shown that it would change something beyond its home."""
    if tracer:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            words = ["/usr/bin/env", *map(str, command)]
            confined = tracing.under(tracer, Tracing(_rules(home, scratch), log), words)
            finished = process.run(confined, environment=[*environment, f"TMPDIR={scratch}"])
        if finished.code == 0 or any((home / _ELSEWHERE).iterdir()):
            return finished
    return process.run(command, environment=environment)


def overlay(home: Path) -> tuple[Redirect, ...]:
    """For the runs of what was built there."""
    own = os.path.realpath(home / _ELSEWHERE)
    has_files = any(names for _, _, names in os.walk(own))
    return (Redirect(Redirection.OVERLAY, "", own),) if has_files else ()
