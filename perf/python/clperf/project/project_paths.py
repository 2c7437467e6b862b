"""Which build, project and files a command line stands for."""

import argparse
import contextlib
import os
from pathlib import Path

from clperf.model.results import Commit, Device, label_of
from clperf.project.build import LISTING_TIMEOUT, Build, names_file
from clperf.store import history
from clperf.system import files, locks
from clperf.system.home import OWN_BUILD


def history_file(args: argparse.Namespace, home: Path | None = None) -> Path:
    chosen = args.history or os.environ.get("CLPERF_HISTORY")
    return Path(chosen) if chosen else (home or project(args)) / "history.sqlite"


def history_if_asked(
    args: argparse.Namespace,
) -> contextlib.AbstractContextManager[history.History | None]:
    asked = args.save or args.history
    return history.opened(history_file(args), create=True) if asked else contextlib.nullcontext()


def commit_measured(args: argparse.Namespace, build: Build) -> Commit:
    return Commit(build.commit.commit, build.commit.dirty or args.kernel_dir is not None)


def build_folder(args: argparse.Namespace) -> Path:
    """./build if it has workloads, else clperf's own."""
    if args.build_dir:
        return Path(args.build_dir)
    here = Path("build")
    return here if Build.executables_in(here) else OWN_BUILD


def open_build(args: argparse.Namespace) -> Build:
    locks.preload()
    given = {word: Path(word) for word in getattr(args, "workloads", []) if names_file(word)}
    return Build(build_folder(args), (), given, getattr(args, "timeout", LISTING_TIMEOUT))


def build_if_any(args: argparse.Namespace) -> Build | None:
    """A --build-dir must hold workloads; the default need not."""
    return open_build(args) if args.build_dir or Build.executables_in(build_folder(args)) else None


def project(args: argparse.Namespace) -> Path:
    """The current folder if it has a project, else the one that the build was made from."""
    named = args.build_dir or any(map(names_file, getattr(args, "workloads", [])))
    build = None if Path("CMakeLists.txt").exists() and not named else build_if_any(args)
    return build.source if build else Path.cwd()


def baselines_folder(args: argparse.Namespace, build: Build | None) -> Path:
    home = build.source if build else Path.cwd()
    chosen = args.baselines or os.environ.get("CLPERF_DEFAULT_BASELINES") or home / "baselines"
    return Path(chosen).absolute()


def file_for_device(path: Path, device: Device, devices: list[Device]) -> Path:
    """A file that holds one device's results gets the device's name when there are several."""
    return files.named_for(path, label_of(device, devices)) if len(devices) > 1 else path
