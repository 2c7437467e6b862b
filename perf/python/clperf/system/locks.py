"""Locks between processes. The kernel releases them when their holder dies."""

import os
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from clperf.model.cards import ESTIMATED
from clperf.model.devices import Device
from clperf.system import files


def preload() -> None:
    """The import takes about as long as a driver takes to list its devices, and can overlap it."""

    def load() -> None:
        # Whoever needs it meets the same fault again, and reports it.
        with suppress(Exception):
            import filelock  # noqa: F401

    threading.Thread(target=load).start()


@contextmanager
def holding(path: Path, waiting_for: str) -> Iterator[None]:
    from filelock import FileLock, Timeout

    # Users share devices, so they must be able to share the lock.
    lock = FileLock(path, mode=0o666)
    with files.writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            print(f"waiting for {waiting_for}", file=sys.stderr, flush=True)
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _device_lock_folder() -> Path:
    if chosen := os.environ.get("CLPERF_LOCK_DIR"):
        return Path(chosen)
    # Not TMPDIR, which differs from job to job. And not sticky: there, Linux lets no one open
    # another user's file for writing.
    base = Path("/tmp") if os.access("/tmp", os.W_OK) else Path(tempfile.gettempdir())
    folder = base / "clperf-locks"
    with files.writing(folder):
        try:
            folder.mkdir()
        except FileExistsError:
            return folder
        folder.chmod(0o777)
    return folder


@contextmanager
def using_devices(devices: Iterable[Device], *, host: bool = False) -> Iterator[None]:
    """Keeps other clperf runs off the devices. All CPU devices, and host variants, count as one."""
    names = {"cpu"} if host else set()
    for device in devices:
        names.add("cpu" if device.type == "cpu" or device.name.endswith(ESTIMATED) else device.card)
    with ExitStack() as held:
        for name in sorted(names):
            path = _device_lock_folder() / f"{name}.lock"
            held.enter_context(holding(path, f"another clperf run on {name}"))
        yield
