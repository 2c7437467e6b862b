"""Runs an application until the layer has saved one launch."""

import contextlib
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from clperf.model.captures import Captured, CaptureOrder
from clperf.model.errors import ClperfError, UsageError
from clperf.model.job import Job
from clperf.model.profiles import Profile
from clperf.programs import layer
from clperf.programs.applications import captured_manifest, captured_source
from clperf.programs.applications.description import Application
from clperf.programs.applications.place import Place
from clperf.programs.applications.run import Run
from clperf.programs.ledger import Entry, Ledger
from clperf.system import files, toml_files

GLANCE_SECONDS = 0.05


def _survey(application: Application, job: Job) -> Profile:
    with closing(Run(application, job, Place(), Ledger(detailed=True))) as run:
        run.run_on()
        # A program that fails is the very one that a driver's bug report is about.
        if not run.profile().kernels:
            run.require_success()
            raise ClperfError("it launches no kernel" if run.ledger.was_opened else layer.UNSEEN)
    return run.profile()


def _chosen(profile: Profile, order: CaptureOrder) -> tuple[str, int]:
    kernel = order.kernel or next(iter(profile.kernels))
    if kernel not in profile.kernels:
        advice = toml_files.suggestion(kernel, list(profile.kernels))
        raise UsageError(f'the program launches no kernel "{kernel}"; {advice}')
    if (order.launch or 1) > (launches := profile.kernels[kernel].launches):
        raise UsageError(f"--launch is {order.launch}, but {kernel} has only {launches}")
    dearest = max(profile.kernels[kernel].codes, key=lambda code: code.device_ns)
    return kernel, order.launch or dearest.first_launch


def _saved_launch(run: Run) -> Entry | None:
    """None if the program ended before it."""
    while run.code is None and not run.ledger.entries("saved"):
        run.run_on(GLANCE_SECONDS)
    if not (saved := run.ledger.entries("saved")):
        return None
    if status := saved[0]["saved"]:
        raise ClperfError(f"the launch or the reading of its memory failed: OpenCL error {status}")
    return run.ledger.entries("captured")[0]


def _refuse_what_cannot_replay(kernel: str, launch: Entry) -> None:
    shared = [argument["name"] for argument in launch["arguments"] if argument["shared"]]
    if shared or launch["reaches_shared"]:
        which = f"its argument {shared[0]} is" if shared else "it follows"
        raise UsageError(
            f"cannot capture {kernel}: {which} a USM or SVM pointer, "
            "which is void in another process"
        )


def _is_capture(manifest: Path) -> bool:
    return manifest.is_file() and b"The .npy files hold the program's" in manifest.read_bytes()


def _install(draft: Path, folder: Path) -> None:
    """The manifest comes last, so a folder that has it is whole."""
    with files.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(draft.iterdir(), key=lambda path: path.suffix == ".toml"):
            shutil.move(path, folder / path.name)


def capture(application: Application, job: Job, order: CaptureOrder) -> Captured:
    files.require_writable(order.folder / "capture.toml")
    profile = _survey(application, job)
    kernel, number = _chosen(profile, order)
    manifest = order.folder / f"{kernel}.toml"
    for path in (manifest, manifest.with_suffix(".cl")):
        if path.exists() and not order.overwrite:
            raise UsageError(f"{path} exists; --force overwrites it")
        if path.exists() and not _is_capture(manifest):
            raise UsageError(f"{path} is not from an earlier capture; name another folder with -o")

    with contextlib.ExitStack() as resources:
        memory, draft = (
            Path(resources.enter_context(tempfile.TemporaryDirectory())).resolve() for _ in range(2)
        )
        settings = [
            f"CLPERF_CAPTURE_KERNEL={kernel}",
            f"CLPERF_CAPTURE_LAUNCH={number}",
            f"CLPERF_CAPTURE_FOLDER={memory}",
        ]
        # A program that is refused its cached binaries mostly builds from source again.
        for more in ([], ["CLPERF_CAPTURE_SOURCE=1"]):
            run = Run(application, job, Place(), settings=settings + more)
            with closing(run):
                launch = _saved_launch(run)
            if launch is None and not more:
                run.require_success()
                raise ClperfError(f"this time it did not launch {kernel} {number} times")
            if launch and launch["whole"]:
                break
        else:
            raise UsageError(
                f"cannot capture {kernel}: its program comes from a binary or from SPIR-V, so "
                "there is no source; if that binary is a cache, remove it or turn it off"
            )
        assert launch
        _refuse_what_cannot_replay(kernel, launch)
        source, options = captured_source.of_launch(launch, run.place)
        saved = run.place.of(application, str(memory))
        origin = f"Launch {number} of {kernel} in {application.name}"
        notes = captured_manifest.write(launch, source, options, saved, draft, origin)
        _install(draft, order.folder)
    return Captured(manifest, next(iter(profile.devices), ""), notes)
