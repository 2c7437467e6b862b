"""One night on one machine: update, configure, build and test, leaving a folder of results."""

import contextlib
import os
import re
import shlex
import shutil
import sys
import time
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from xml.etree import ElementTree

from clperf.gate.same_sources import CONFIGURED_AT
from clperf.measure import copy_bandwidth
from clperf.model.errors import ClperfError, Exit
from clperf.model.results import ResultFile
from clperf.model.verdicts import Finding, VerdictFile
from clperf.nightly import cdash, own_baselines, updating, without_cmake
from clperf.project import cmake_options, git
from clperf.project.build import Build
from clperf.system import documents, files, locks, process
from clperf.system.console import say
from clperf.system.home import HOME

STEPS = HOME / "cmake" / "DashboardSteps.cmake"
RUNS_KEPT = 30
# In a run's folder until its results are in the history.
PENDING = "pending"
STOPPED = "the night was stopped before its tests had ended"


class Model(StrEnum):
    """CTest's dashboard models."""

    NIGHTLY = "Nightly"
    EXPERIMENTAL = "Experimental"
    CONTINUOUS = "Continuous"


@dataclass(frozen=True)
class Plan:
    project: Path
    work: Path
    model: Model
    repository: str | None
    """None stands for the project's own."""
    branch: str
    site: str
    build_name: str
    cache: dict[str, str]
    workloads: list[str]
    baselines: Path | None
    """None stands for the checkout's."""
    records_apart: bool
    """Whether the baselines are committed, so that what a night records must be kept elsewhere."""
    device: str | None
    check_options: list[str]
    sweep: bool
    configured_at: float | None = None
    """Since when `cache` has been what the user builds with, if it is that."""


@dataclass(frozen=True)
class Night:
    """night.json, which lies beside CTest's XML files and its log."""

    time: float
    exit_code: int
    problem: str
    """Why the verdicts do not tell the whole story, if they do not."""
    checked: VerdictFile
    copy_bytes_per_second: dict[str, float] = field(default_factory=dict)
    sweeps: list[ResultFile] = field(default_factory=list)


def _cmake(value: object) -> str:
    """A quoted argument that keeps every character."""
    return '"' + re.sub(r'([\\"$])', r"\\\1", str(value)) + '"'


def _failed_tests(folder: Path) -> tuple[list[Exit], str]:
    """The exit codes of the tests, and what is wrong that no verdict shows."""
    report = folder / "Test.xml"
    tests = ElementTree.parse(report).findall("Testing/Test") if report.exists() else []
    codes, odd = [], []
    for test in tests:
        values = {m.get("name"): m.findtext("Value") for m in test.iter("NamedMeasurement")}
        judged = {str(int(code)): code for code in (Exit.SLOWER, Exit.WRONG, Exit.SKIPPED)}
        code = judged.get(values.get("Exit Value") or "", Exit.BROKEN)
        if (values.get("Completion Status") or "").startswith("SKIP_RETURN_CODE"):
            code = Exit.SKIPPED
        codes.append(Exit.FINE if test.get("Status") == "passed" else code)
        if codes[-1] is Exit.BROKEN:
            odd.append(test.findtext("Name", ""))
    return codes, f"broken tests: {', '.join(odd)}" if odd else "" if tests else "no test ran"


class _Night:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.own_checkout = plan.model is not Model.EXPERIMENTAL
        self.checkout = plan.work / "checkout"
        self.build = plan.work / ("build" if self.own_checkout else "build-experimental")
        self.source = plan.project
        if self.own_checkout:
            self.source = self.checkout / git.place_in_repository(plan.project)
        self.failed_step = plan.work / "failed-step"
        self.committed = plan.baselines or self.source / "baselines"
        self.manifests = (
            self._manifests() if without_cmake.suits(self.source, plan.workloads) else None
        )
        baselines = plan.work / "baselines" if plan.records_apart else self.committed
        # Manifests have no options to set.
        configured_at = 0 if self.manifests else plan.configured_at
        is_as_users = self.own_checkout and configured_at is not None
        self.environment = [
            f"CLPERF_BASELINES={'' if self.manifests and self._has_usual_baselines else baselines}",
            f"{CONFIGURED_AT}={configured_at if is_as_users else ''}",
            f"CLPERF_SITE={plan.site}",
            f"CLPERF_DEVICE={plan.device or ''}",
            f"CLPERF_CHECK_OPTIONS={shlex.join(plan.check_options)}",
            *cmake_options.environment(),
        ]

    @property
    def _has_usual_baselines(self) -> bool:
        return self.plan.baselines in (None, self.plan.project.absolute() / "baselines")

    def _manifests(self) -> without_cmake.Manifests:
        plan, is_copied = self.plan, self.own_checkout and self._has_usual_baselines
        committed = self.committed.parent if is_copied else None
        return without_cmake.Manifests(
            plan.project, self.source, committed, plan.work, plan.workloads
        )

    def _driver(self, *words: str) -> list[str]:
        command = [*process.own_command(), *words, "--build-dir", str(self.build)]
        if self.manifests:
            return ["env", "-C", str(self.source), *command, *self.manifests.programs()]
        return [*command, *self.plan.workloads]

    def _write_settings(self, commit: str) -> Path:
        plan, initial = self.plan, self.plan.work / "initial-cache.cmake"
        # The checkout has no .venv of its own.
        cache = {"Python3_EXECUTABLE": sys.executable} | plan.cache
        if self.own_checkout:
            cache = cmake_options.moved(cache, str(plan.project.resolve()), self.source)
        lines = (
            f'set({name} {_cmake(value)} CACHE STRING "" FORCE)\n' for name, value in cache.items()
        )
        text = "".join(lines)
        # CMake would keep an option that an earlier night was given.
        if initial.exists() and files.read_text(initial, errors="surrogateescape") != text:
            (self.build / "CMakeCache.txt").unlink(missing_ok=True)
        files.write_atomically(initial, text)
        names = "|".join(re.escape(name.lower().removeprefix("perf_")) for name in plan.workloads)
        settings = {
            "CTEST_SOURCE_DIRECTORY": self.source,
            "CTEST_BINARY_DIRECTORY": self.build,
            "CTEST_CMAKE_GENERATOR": os.environ.get("CMAKE_GENERATOR") or "Unix Makefiles",
            "CTEST_SITE": plan.site,
            "CTEST_BUILD_NAME": plan.build_name,
            "CLPERF_MODEL": plan.model,
            "CLPERF_CHECKOUT": self.checkout if self.own_checkout else "",
            "CLPERF_COMMIT": commit,
            "CLPERF_INITIAL_CACHE": initial,
            "CLPERF_FAILED_STEP": self.failed_step,
            "CLPERF_TESTS": rf"^perf\.({names})\." if names else ".",
        }
        if self.manifests:
            settings |= self.manifests.settings(self.build) | {"CLPERF_TESTS": "."}
        path = plan.work / "settings.cmake"
        files.write_atomically(
            path, "".join(f"set({k} {_cmake(v)})\n" for k, v in settings.items())
        )
        return path

    def forget_last_night(self) -> None:
        """CTest would pass off its files as tonight's."""
        for stale in (self.build / "Testing", Build.verdicts_folder(self.build)):
            shutil.rmtree(stale, ignore_errors=True)
        self.failed_step.unlink(missing_ok=True)

    def run_steps(self, commit: str, folder: Path) -> tuple[Exit, str]:
        if self.manifests and self._has_usual_baselines:
            self.manifests.gather_baselines()
        elif self.plan.records_apart:
            own_baselines.gather(self.committed, self.plan.work / "baselines")
        say(f"building and testing {commit[:12] or self.source} in {self.build}")
        command = ["ctest", "-VV", "-S", f"{STEPS},{self._write_settings(commit)}"]
        process.run_logged(command, folder / "ctest.log", self.environment)
        for part in self.build.glob("Testing/*/*.xml"):
            shutil.copy(part, folder)
        if self.failed_step.exists():
            return Exit.BROKEN, f"the {files.read_text(self.failed_step)} step failed"
        codes, problem = _failed_tests(folder)
        return Exit.worst(codes), problem

    def copy_rates(self, checked: VerdictFile) -> dict[str, float]:
        build, rates = Build(self.build, may_be_empty=True), {}
        for label, device in checked.devices.items():
            with locks.using_devices([device]):
                if rate := copy_bandwidth.of_device(build, device):
                    rates[label] = rate
        return rates

    def record_new_cases(self) -> str:
        """Returns what went wrong, since a case that stays new is never judged."""
        say("recording the baselines that are missing, for the next run")
        command = self._driver("baseline", "record", "--missing")
        recorded = process.run(command, environment=self.environment)
        if self.manifests:
            self.manifests.keep_baselines()
        say((recorded.stdout or recorded.stderr).strip())
        errors = [line for line in recorded.stderr.splitlines() if line.startswith("error: ")]
        return f"new cases were not recorded ({errors[-1]})" if errors else ""

    def sweep(self, folder: Path) -> None:
        say("sweeping sizes")
        words = ["--sizes", "--variant", "all", "--json", str(folder / "sweep.json")]
        process.run_logged([*self._driver("run"), *words], folder / "sweep.log", self.environment)


def _new_folder(plan: Plan) -> Path:
    runs = plan.work / "runs"
    for old in sorted(runs.glob("*/"))[: 1 - RUNS_KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    site = re.sub(r"[^\w.-]", "_", plan.site)
    while (folder := runs / f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{site}").exists():
        time.sleep(0.2)
    with files.writing(folder):
        folder.mkdir(parents=True)
    return folder


def _notes(checked: VerdictFile) -> dict[str, str]:
    devices = [
        f"{label}: {device.name}\n  platform: {device.platform}\n  driver: {device.driver}"
        for label, device in checked.devices.items()
    ]
    return {"Device and driver": "\n".join([*devices, *checked.notes]) or "No device was measured."}


def _save(night: Night, folder: Path) -> None:
    sweeps = [documents.load(ResultFile, path) for path in sorted(folder.glob("sweep*.json"))]
    # With no file from CTest there is nothing to attach notes to, and `problem` says why.
    with contextlib.suppress(ClperfError):
        cdash.write_notes(folder, _notes(night.checked))
    documents.save(replace(night, sweeps=sweeps), folder / "night.json")
    (folder / PENDING).touch()


def pending(work: Path) -> list[Path]:
    """The runs, of this machine or of its jobs, that have yet to reach the history."""
    marks = [*work.glob(f"runs/*/{PENDING}"), *work.glob(f"nodes/*/runs/*/{PENDING}")]
    return sorted((mark.parent for mark in marks), key=lambda folder: folder.name)


def run(plan: Plan) -> Path | None:
    """Returns the folder of results; None if a continuous run finds no new commit.

    A night that is stopped leaves what it has finished among the `pending` ones.
    """
    commit, checkout, tested = "", plan.work / "checkout", plan.work / "last-commit"
    if plan.model is not Model.EXPERIMENTAL:
        repository = plan.repository or git.top_folder(plan.project)
        commit = updating.fetch(checkout, repository, plan.branch)
        if plan.model is Model.CONTINUOUS and tested.exists() and files.read_text(tested) == commit:
            say(f"there is no commit after {commit[:12]}")
            return None
        updating.stage(checkout, repository, commit)
    steps = _Night(plan)
    steps.forget_last_night()
    folder, code, problem = _new_folder(plan), Exit.BROKEN, STOPPED
    try:
        code, problem = steps.run_steps(commit, folder)
    finally:
        checked = VerdictFile.merged(Build.load_verdicts(steps.build))
        _save(night := Night(time.time(), int(code), problem, checked), folder)
    try:
        # One that failed against the trusted commit must not become the next night's baseline.
        unrecorded = [v for v in checked.verdicts if v.time_ns and not v.baseline]
        if unrecorded and not any(v.fails and v.verdict is not Finding.NEW for v in unrecorded):
            failure = steps.record_new_cases()
            # A first night's tests are skipped, and its work is this recording.
            worst = Exit.worst([code, Exit.BROKEN if failure else Exit.FINE])
            night = replace(night, exit_code=int(worst), problem=problem or failure)
        if checked.devices:
            night = replace(night, copy_bytes_per_second=steps.copy_rates(checked))
        if checked.devices and plan.sweep:
            steps.sweep(folder)
    finally:
        _save(night, folder)
    if commit:
        files.write_atomically(tested, commit)
    return folder
