"""What one folder of baselines holds for one device."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from clperf.model.devices import Device
from clperf.store.baselines import Store
from clperf.store.known_failures import KnownFailures
from clperf.store.thresholds import Thresholds, load_thresholds


@dataclass(frozen=True)
class Shelf:
    folder: Path
    store: Store
    host_store: Store
    """For variants that run on the host."""
    thresholds: Thresholds
    known: KnownFailures

    @classmethod
    def load(cls, folder: Path, device: Device, threshold: float | None) -> Self:
        return cls(
            folder,
            Store.for_device(folder, device),
            Store.for_host_of(folder, device),
            load_thresholds(folder, threshold),
            KnownFailures.load(folder),
        )
