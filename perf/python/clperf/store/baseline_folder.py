"""What a folder of baselines holds for one device: its times, and its rules."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import UsageError
from clperf.store import known_failures, thresholds
from clperf.store.baselines import Store, require_no_file
from clperf.store.known_failures import KnownFailures
from clperf.store.thresholds import Thresholds
from clperf.store.trusted import Trusted

RULE_FILES = (thresholds.FILE_NAME, known_failures.FILE_NAME)


@dataclass(frozen=True)
class RuleFiles:
    folder: Path
    thresholds: Thresholds
    known: KnownFailures

    @classmethod
    def load(cls, folder: Path, threshold: float | None) -> Self:
        require_no_file(folder)
        return cls(
            folder, thresholds.load_thresholds(folder, threshold), KnownFailures.load(folder)
        )


@dataclass(frozen=True)
class BaselineFolder:
    path: Path
    device: Device
    store: Store
    host_store: Store
    """For variants that run on the host."""
    trusted: Trusted

    @classmethod
    def load(cls, path: Path, device: Device) -> Self:
        stores = Store.for_device(path, device), Store.for_host_of(path, device)
        return cls(path, device, *stores, Trusted.load(path))

    def cases_of(self, workload: str) -> list[Case]:
        """Those that were recorded on this device, or on another of its type."""
        found = self.trusted.cases_for(workload, self.device)
        for store in Store.all_in(self.path):
            key = store.folder.name
            is_alike = key.startswith("cpu-") == (self.device.type == "cpu")
            if is_alike and not key.startswith("cpu-host-"):
                # Another device's damaged file need not stop this one.
                with contextlib.suppress(UsageError):
                    found += store.load(workload)
        return list(dict.fromkeys(found))
