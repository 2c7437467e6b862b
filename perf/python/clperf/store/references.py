"""Copies of the programs that baselines were recorded with, in the cache and outside git."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from clperf.manifests import SNAPSHOT_SUFFIX
from clperf.programs.kinds import program_at
from clperf.system import files


@dataclass(frozen=True)
class Reference:
    executable: Path
    kernel_dir: Path | None


def _folder(name: str) -> Path:
    return files.cache_folder() / "references" / name


def find(name: str, workload: str) -> Reference | None:
    kernels = _folder(name) / "kernels"
    for suffix in ("", SNAPSHOT_SUFFIX):
        executable = _folder(name) / f"perf_{workload}{suffix}"
        if name and executable.exists():
            return Reference(executable, kernels if kernels.exists() else None)
    return None


def keep(workload: str, program: Path, kernel_dir: Path | None, name: str | None = None) -> str:
    """Returns the copy's name: a hash of its contents, unless it stands in for a lost one."""
    contents = program_at(program).snapshot(kernel_dir, f"perf_{workload}")
    digest = hashlib.sha256()
    for path, data in contents.items():
        digest.update(f"{path}\0{len(data)}\0".encode() + data)
    name = name or digest.hexdigest()[:24]
    if find(name, workload) is None:
        for path, data in contents.items():
            mode = 0o755 if path == f"perf_{workload}" else None
            files.write_atomically(_folder(name) / path, data, mode)
    return name
