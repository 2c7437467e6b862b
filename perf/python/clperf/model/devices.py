"""OpenCL devices, as an executable on the harness lists them."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Device:
    key: str
    name: str
    platform: str
    driver: str
    type: str
    index: str = ""
    vendor: str = ""
    site: str = ""
    compute_units: int = 0
    memory_bytes: int = 0
    fp64: bool = True
    pci_bus: int = -1
    allocation_bytes: int = 0
    tuning_files: list[str] = field(default_factory=list, compare=False)
    """Where tuning values are looked for, most specific first."""


def label_of(device: Device, devices: list[Device]) -> str:
    """The key, numbered from the second of several identical cards on."""
    number = [other for other in devices if other.key == device.key].index(device) + 1
    return device.key if number == 1 else f"{device.key}-{number}"


@dataclass(frozen=True)
class DeviceList:
    devices: list[Device] = field(default_factory=list)
    selected: str = ""


def describe_two(a: Device, b: Device) -> str:
    return f"A ran on {a.name} (driver {a.driver}), B on {b.name} (driver {b.driver})"
