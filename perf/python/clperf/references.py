"""Copies of the executables that baselines were recorded with, in the cache and outside git."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from clperf import files


@dataclass(frozen=True)
class Reference:
    executable: Path
    kernel_dir: Path | None


def _folder(name: str) -> Path:
    return files.cache_folder() / "references" / name


def find(name: str, workload: str) -> Reference | None:
    executable = _folder(name) / f"perf_{workload}"
    kernels = _folder(name) / "kernels"
    if not name or not executable.exists():
        return None
    return Reference(executable, kernels if kernels.exists() else None)


def keep(executable: Path, kernel_dir: Path | None, name: str | None = None) -> str:
    """Returns the copy's name: a hash of its contents, unless it stands in for a lost one."""
    contents = {}
    for pattern in ("**/*.cl", "**/*.h", "tuning/*.json"):
        for path in sorted(kernel_dir.glob(pattern)) if kernel_dir else []:
            contents[Path("kernels") / path.relative_to(kernel_dir or "")] = path.read_bytes()
    program = executable.read_bytes()
    digest = hashlib.sha256(program)
    for path, data in contents.items():
        digest.update(f"{path}\0{len(data)}\0".encode() + data)
    name = name or digest.hexdigest()[:24]
    target = _folder(name) / executable.name
    if not target.exists():
        for path, data in contents.items():
            files.write_atomically(_folder(name) / path, data)
        # The executable comes last, so a copy that has one is whole.
        files.write_atomically(target, program, mode=0o755)
    return name
