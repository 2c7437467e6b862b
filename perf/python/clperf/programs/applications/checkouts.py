"""An application in the checkout of a git revision, which lacks what git does not track."""

import hashlib
import os
import re
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.file_use import Redirect, Redirection
from clperf.model.job import Job
from clperf.programs import confined_builds
from clperf.programs.applications.description import Application
from clperf.programs.tracing import Log, parse_log
from clperf.system import files, locks
from clperf.system.console import tell

SHOWN_LINES = 25
# Beside a checkout: a mark for each file of today in it, and a log of what its builds used.
LENT, _BUILD_LOG = "lent", "used-by-builds"
# What an earlier build leaves to speed up the next, perhaps of other targets.
_BY_PRODUCT = re.compile(r"\.(d|dep|Pl?o|cmd|gch|pch|o|pyc)$")


def _checkout_of(application: Application) -> Path | None:
    return files.checkout_of(Path(application.folder))


def rules_for(application: Application) -> list[Redirect]:
    """It runs at the paths of the user's work tree, and reads there what is not in git."""
    if (checkout := _checkout_of(application)) is None:
        return []
    mirror = Redirect(Redirection.MIRROR, str(files.original_of(checkout)), str(checkout))
    return [mirror, *confined_builds.overlay(checkout.parent)]


def usual_folder(application: Application) -> str:
    """Where it seems to run."""
    for rule in rules_for(application):
        return rule.path + application.folder.removeprefix(rule.copy)
    return application.folder


def _log_of_builds(checkout: Path) -> Log:
    log = checkout.with_name(_BUILD_LOG)
    return parse_log(log.read_bytes() if log.exists() else b"")


def read_by_builds(checkout: Path) -> set[str]:
    return set(_log_of_builds(checkout)["read"])


def missed_by_builds(application: Application) -> set[Path]:
    """What they looked for in vain, and did not make."""
    if not application.build or (checkout := _checkout_of(application)) is None:
        return set()
    log = _log_of_builds(checkout)
    return {Path(p) for p in log["absent"].keys() - log["write"] if not _BY_PRODUCT.search(p)}


def forget_builds(checkout: Path) -> None:
    for done in checkout.parent.glob("built-*"):
        done.unlink()


def build(application: Application, job: Job) -> None:
    """Once for a checkout. The user's own work tree is theirs to build."""
    if not application.build or (checkout := _checkout_of(application)) is None:
        return
    # With the log's name, a build that was made without one does not count.
    how = os.fsencode(repr([application.folder, application.build, _BUILD_LOG]))
    done = checkout.with_name(f"built-{hashlib.sha256(how).hexdigest()[:8]}")
    with locks.holding(checkout.with_name(".lock"), f"another build in {checkout}"):
        if done.exists():
            return
        tell(f"building {application.name} in {checkout}")
        log = str(checkout.with_name(_BUILD_LOG))
        command = ["/usr/bin/env", "-C", application.folder, "--", *application.build]
        finished = confined_builds.run(command, checkout.parent, job.tools.tracer, log=log)
        if finished.code != 0:
            lines = (finished.stdout + finished.stderr).strip().splitlines()
            raise ClperfError("\n".join(["the revision does not build:", *lines[-SHOWN_LINES:]]))
        done.touch()
