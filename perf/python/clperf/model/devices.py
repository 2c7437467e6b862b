"""OpenCL devices, as an executable on the harness lists them."""

import re
from dataclasses import dataclass, field

# The parts of a device's name that change with the driver's version, and what stands for each. The
# driver itself stays in the name, because two drivers for one chip are two devices.
_RENAMINGS = [
    # PoCL puts its back end and LLVM's name for the processor ahead of the maker's name.
    (r"^(basic|cpu-minimal)-([a-z0-9_.+()-]*-)?", "pocl basic "),
    (r"^cpu-tbb-([a-z0-9_.+()-]*-)?", "pocl tbb "),
    (r"^(pthread|cpu)-([a-z0-9_.+()-]*-)?", "pocl "),
    # Mesa adds the versions of LLVM, the kernel and Vulkan.
    (r"^llvmpipe \(.*\)", "llvmpipe"),
    (r" \([^()]*\bDRM \d[^()]*\)$", " mesa"),
    (r"^zink Vulkan [\d.]+", "zink "),
    # Intel's GPU driver dropped the PCI id, which says nothing more than a model's number does.
    (r"^(Intel.*\d.*) \[0x[0-9a-f]+\]$", r"\1"),
    # NVIDIA's driver began to put the maker first.
    (r"^NVIDIA ", ""),
]


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")


def hardware_of(key: str, name: str) -> str:
    """What the keys, or labels, of one device have in common under every version of its driver."""
    if not slug(name) or slug(name) not in key:
        return key
    lasting = name
    for pattern, replacement in _RENAMINGS:
        lasting = re.sub(pattern, replacement, lasting)
    return slug(lasting) + key.partition(slug(name))[2]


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
    pci_domain: int = field(default=0, compare=False)
    former_key: str = field(default="", compare=False)
    """The key of an AMD card's architecture, under which earlier versions stored its times."""
    serial: str = field(default="", compare=False, repr=False)
    """Tells cards of one model apart, on any machine. Empty if the driver does not."""

    @property
    def hardware(self) -> str:
        return hardware_of(self.key, self.name)

    @property
    def card(self) -> str:
        """Tells identical cards of one machine apart."""
        domain = f"{self.pci_domain}:" if self.pci_domain else ""
        return f"{self.key}-{domain}{self.pci_bus if self.pci_bus >= 0 else self.index}"


def label_of(device: Device, devices: list[Device]) -> str:
    """The key, numbered from the second of several identical cards on."""
    number = [other for other in devices if other.hardware == device.hardware].index(device) + 1
    return device.key if number == 1 else f"{device.key}-{number}"


@dataclass(frozen=True)
class DeviceList:
    devices: list[Device] = field(default_factory=list)
    selected: str = ""


def describe_two(a: Device, b: Device) -> str:
    return f"A ran on {a.name} (driver {a.driver}), B on {b.name} (driver {b.driver})"
