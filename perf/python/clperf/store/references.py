"""Copies of the programs that baselines were recorded with, in the cache and outside git."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from clperf.programs import kinds
from clperf.system import files


@dataclass(frozen=True)
class Reference:
    executable: Path
    kernel_dir: Path | None


def _folder(name: str) -> Path:
    return files.cache_folder() / "references" / name


def find(name: str, workload: str) -> Reference | None:
    kernels = _folder(name) / "kernels"
    for suffix in ("", kinds.SNAPSHOT_SUFFIX):
        executable = _folder(name) / f"perf_{workload}{suffix}"
        if name and executable.exists():
            return Reference(executable, kernels if kernels.exists() else None)
    return None


def _contents(workload: str, program: Path, kernel_dir: Path | None) -> dict[str, bytes]:
    """The program comes last, so a copy that has it is whole."""
    if kinds.kind_of(program) is kinds.Kind.MANIFEST:
        from clperf.manifests import snapshots

        return snapshots.take(program, kernel_dir, f"perf_{workload}{kinds.SNAPSHOT_SUFFIX}")
    contents = {}
    for pattern in ("**/*.cl", "**/*.h", "*.txt", "tuning/*.json"):
        for path in sorted(kernel_dir.glob(pattern)) if kernel_dir else []:
            contents[f"kernels/{path.relative_to(kernel_dir or '')}"] = path.read_bytes()
    return contents | {f"perf_{workload}": program.read_bytes()}


def keep(workload: str, program: Path, kernel_dir: Path | None, name: str | None = None) -> str:
    """Returns the copy's name: a hash of its contents, unless it stands in for a lost one."""
    contents = _contents(workload, program, kernel_dir)
    digest = hashlib.sha256()
    for path, data in contents.items():
        digest.update(f"{path}\0{len(data)}\0".encode() + data)
    name = name or digest.hexdigest()[:24]
    if find(name, workload) is None:
        for path, data in contents.items():
            mode = 0o755 if path == f"perf_{workload}" else None
            files.write_atomically(_folder(name) / path, data, mode)
    return name
