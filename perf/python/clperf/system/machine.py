"""Reads what can change a machine's speed, and says what did. It changes no setting."""

import glob
import math
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from clperf.model.causes import Cause, Kind
from clperf.model.devices import Device
from clperf.model.errors import ClperfError
from clperf.system import cgroups, process

# Less load than this is within the error of a short look.
BUSY_CORES = 0.5

# NVML's clock event reasons that mean the card is being held back.
THROTTLE_REASONS = {0x4: "power cap", 0x8: "slowdown", 0x20: "heat", 0x40: "heat", 0x80: "power"}


@dataclass(frozen=True)
class Conditions:
    """Empty or zero where the machine does not say."""

    driver: str = ""
    kernel: str = ""
    busy_cores: float = 0.0
    governor: str = ""
    cpu_max_mhz: int = 0
    gpu_clocks: str = ""
    throttling: str = ""
    cpu_quota: float = 0.0
    """The cores' worth of time that a cgroup allows, if that is fewer than there are."""

    def warnings(self) -> list[str]:
        notes = []
        if self.busy_cores >= BUSY_CORES:
            notes.append(f"other programs were using {self.busy_cores:.1f} cores")
        if self.governor not in ("", "performance"):
            notes.append(f"the CPU governor is {self.governor}, so its clock varies")
        if self.throttling:
            notes.append(f"the GPU is throttled ({self.throttling})")
        if self.cpu_quota:
            notes.append(
                f"a cgroup allows only {self.cpu_quota:g} cores' worth of time, and pauses work "
                "that uses more"
            )
        return notes

    def changes_since(self, before: "Conditions") -> list[Cause]:
        """Those of its driver and settings that could have slowed it down."""
        labels = {
            "driver": "driver",
            "kernel": "OS kernel",
            "governor": "governor",
            "cpu_max_mhz": "CPU clock limit (MHz)",
            "cpu_quota": "CPU quota (cores)",
            "gpu_clocks": "GPU clocks",
            "throttling": "GPU throttling",
        }
        changes = {
            key: f"{label} {was or 'none'} -> {now or 'none'}"
            for key, label in labels.items()
            if (was := getattr(before, key)) != (now := getattr(self, key))
        }
        return [
            Cause(Kind.DRIVER if key == "driver" else Kind.MACHINE, "", text)
            for key, text in changes.items()
        ]


def is_packaged(path: str) -> bool:
    """Whether the system's package manager installed the file. True if there is none to ask."""
    # Packages list /lib where the loader says /usr/lib, and the reverse.
    pattern = "*" + glob.escape(os.path.realpath(path).removeprefix("/usr"))
    questions = (["dpkg-query", "--search", pattern], ["rpm", "--query", "--file", path])
    asked = next((words for words in questions if shutil.which(words[0])), None)
    return asked is None or process.run(asked).code == 0


def _read(path: str) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""


def busy_ticks(stat: str, cores: set[int]) -> int:
    """From the text of /proc/stat. Other jobs' cores, on a shared node, do not count."""
    rows = {words[0]: words[1:9] for words in map(str.split, stat.splitlines()) if words}
    # A sandbox may number its processors otherwise.
    own = [rows[name] for core in cores if (name := f"cpu{core}") in rows] or [rows.get("cpu", [])]
    idle = (3, 4)
    return sum(int(ticks) for row in own for kind, ticks in enumerate(row) if kind not in idle)


def _others_busy() -> tuple[float, float]:
    """Now, and the processor seconds of all but us and those of our children that have ended."""
    ticks = busy_ticks(_read("/proc/stat"), os.sched_getaffinity(0))
    busy = ticks / os.sysconf("SC_CLK_TCK")
    return time.monotonic(), busy - sum(os.times()[:4])


_AT_START = _others_busy()


def busy_cores() -> float:
    """Over the last moments: the load average would count our own earlier trials."""
    shortest, longest = 0.05, 1.0
    began, before = _AT_START if time.monotonic() - _AT_START[0] < longest else _others_busy()
    time.sleep(max(began + shortest - time.monotonic(), 0))
    now, after = _others_busy()
    return round(max(after - before, 0) / (now - began), 1)


def parse_nvidia_status(table: str, pci_bus: int, pci_domain: int = 0) -> tuple[str, str]:
    """The clock settings and throttling of one card, from the query in `_nvidia_status`."""
    for line in table.splitlines():
        try:
            *address, core, memory, power, reasons = (word.strip() for word in line.split(","))
            if [0, *(int(part, 16) for part in address)][-2:] == [pci_domain, pci_bus]:
                mask = int(reasons, 16) if reasons.startswith("0x") else 0
                active = {name for bit, name in THROTTLE_REASONS.items() if mask & bit}
                return f"core up to {core}, memory {memory}, limit {power}", ", ".join(
                    sorted(active)
                )
        except ValueError:
            continue
    return "", ""


def _nvidia_status(device: Device) -> tuple[str, str]:
    tool = shutil.which("nvidia-smi")
    if device.pci_bus < 0 or tool is None:
        return "", ""
    # Drivers before 535 know only the second name, and later ones deprecate it.
    for reasons in ("clocks_event_reasons", "clocks_throttle_reasons"):
        fields = f"pci.domain,pci.bus,clocks.max.sm,clocks.mem,power.limit,{reasons}.active"
        try:
            finished = process.run([tool, f"--query-gpu={fields}", "--format=csv,noheader"], 20)
        except ClperfError:
            break
        if finished.code == 0:
            return parse_nvidia_status(finished.stdout, device.pci_bus, device.pci_domain)
    return "", ""


def observe(device: Device) -> Conditions:
    policy = f"/sys/devices/system/cpu/cpu{max(os.sched_getaffinity(0))}/cpufreq"
    kilohertz = _read(f"{policy}/scaling_max_freq")
    load = busy_cores()
    clocks, throttling = _nvidia_status(device)
    return Conditions(
        driver=device.driver,
        kernel=os.uname().release,
        busy_cores=load,
        governor=_read(f"{policy}/scaling_governor"),
        cpu_max_mhz=int(kilohertz) // 1000 if kilohertz.isdecimal() else 0,
        gpu_clocks=clocks,
        throttling=throttling,
        cpu_quota=quota if (quota := cgroups.cpu_quota()) < len(os.sched_getaffinity(0)) else 0.0,
    )


def processor() -> str:
    """Its model and its instructions, which a build for the native processor depends on."""
    keys = ("model name", "flags", "Features", "CPU part")
    return "\n".join(sorted({n for n in _read("/proc/cpuinfo").splitlines() if n.startswith(keys)}))


def available_memory() -> int:
    words = _read("/proc/meminfo").split()
    free = (
        int(words[words.index("MemAvailable:") + 1]) * 1024 if "MemAvailable:" in words else 2**63
    )
    return int(min(free, cgroups.memory_left()))


def usable_cores() -> int:
    """How many processes can work at once, without being paused by a cgroup's quota."""
    return math.ceil(min(len(os.sched_getaffinity(0)), cgroups.cpu_quota()))
