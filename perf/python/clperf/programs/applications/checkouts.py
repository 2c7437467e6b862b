"""An application in the checkout of a git revision, which lacks what git does not track."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.file_use import Redirect, Redirection, Tracing
from clperf.model.job import Job
from clperf.programs.applications.description import Application
from clperf.programs.tracing import read_log, traced
from clperf.system import files, locks, process
from clperf.system.console import tell

SHOWN_LINES = 25
# Beside a checkout: a mark for each file of today in it, and a log of what its builds then used.
LENT, _BUILD_LOG = "lent", "used-by-builds"


def _checkout_of(application: Application) -> Path | None:
    folder = Path(application.folder)
    return next((f for f in [folder, *folder.parents] if (f / files.COPY_MARK).is_file()), None)


def rules_for(application: Application) -> list[Redirect]:
    """It runs at the paths of the user's work tree, and reads there what is not in git."""
    if (checkout := _checkout_of(application)) is None:
        return []
    work_tree = os.fsdecode((checkout / files.COPY_MARK).read_bytes())
    return [Redirect(Redirection.MIRROR, work_tree, str(checkout))]


def usual_folder(application: Application) -> str:
    """Where it seems to run."""
    for rule in rules_for(application):
        return rule.path + application.folder.removeprefix(rule.copy)
    return application.folder


def read_by_builds(checkout: Path) -> set[str]:
    """Known only for one that has files of today."""
    log = checkout.with_name(_BUILD_LOG)
    return set(read_log(str(log))["read"]) if log.exists() else set()


def forget_builds(checkout: Path) -> None:
    for done in checkout.parent.glob("built-*"):
        done.unlink()


def build(application: Application, job: Job) -> None:
    """Once for a checkout. The user's own work tree is theirs to build."""
    if not application.build or (checkout := _checkout_of(application)) is None:
        return
    how = os.fsencode(repr([application.folder, application.build]))
    done = checkout.with_name(f"built-{hashlib.sha256(how).hexdigest()[:8]}")
    with locks.holding(checkout.with_name(".lock"), f"another build in {checkout}"):
        if done.exists():
            return
        tell(f"building {application.name} in {checkout}")
        is_lent = checkout.with_name(LENT).exists()
        tracing = Tracing(log=str(checkout.with_name(_BUILD_LOG))) if is_lent else None
        command = ["/usr/bin/env", "-C", application.folder, "--", *application.build]
        finished = process.run(traced(replace(job, tracing=tracing), command))
        if finished.code != 0:
            lines = (finished.stdout + finished.stderr).strip().splitlines()
            raise ClperfError("\n".join(["the revision does not build:", *lines[-SHOWN_LINES:]]))
        done.touch()
