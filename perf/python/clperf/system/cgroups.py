"""The limits that containers, systemd and Slurm set through control groups, of either version.

A limit may be on any group above ours: Slurm puts it on the job, and runs us in a step's task.
"""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

# The files with the limit and the use, and the prefix of memory.stat's entries for the file cache.
_MEMORY_FILES = [
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
]


def _words(path: Path) -> list[str]:
    try:
        return path.read_text(errors="replace").split()
    except OSError:
        return []


def _groups(controller: str, root: Path) -> Iterator[Path]:
    """Ours and those above it. A container may see only the last, which is then its own."""
    for line in _words(root / "proc/self/cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            yield from (mount / each for each in (group, *group.parents))


def memory_left(root: Path = Path("/")) -> float:
    """In bytes; infinite if there is no limit."""
    left = math.inf
    for group in _groups("memory", root):
        words = _words(group / "memory.stat")
        stat = dict(zip(words[::2], words[1::2], strict=False))
        for limit_file, use_file, prefix in _MEMORY_FILES:
            with contextlib.suppress(IndexError, ValueError):
                limit = int(_words(group / limit_file)[0])
                used = int([*_words(group / use_file), "0"][0])
                cached = sum(int(stat.get(f"{prefix}{k}active_file", 0)) for k in ("", "in"))
                left = min(left, max(limit - max(used - cached, 0), 0))
    return left


def cpu_quota(root: Path = Path("/")) -> float:
    """In cores' worth of time; infinite if there is no limit."""
    cores = math.inf
    for group in _groups("cpu", root):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        words = [word for name in names for word in _words(group / name)]
        if len(words) == 2 and all(map(str.isdecimal, words)):
            cores = min(cores, int(words[0]) / int(words[1]))
    return cores
