"""Settings that make a process load one OpenCL driver and no other."""

import hashlib
import os
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.system import files

# Where an installation has its .icd files, seen from its top.
VENDORS = Path("etc/OpenCL/vendors")


def _library_of(icd: Path) -> str:
    library = files.read_text(icd, 1 << 20, "surrogateescape").strip()
    if not library or "\n" in library or "\0" in library:
        raise UsageError(f"{icd} is no ICD file: it should hold the name of a driver's library")
    if library.startswith("/") and not os.path.exists(library):
        raise UsageError(f"{icd} names the driver {library}, which is not there")
    return library


def environment_for(path: Path) -> list[str]:
    """`path` is an .icd file, a folder of them, or an installation that has such a folder."""
    folders = [path, path / VENDORS] if path.is_dir() else []
    icds = next(filter(None, (sorted(folder.glob("*.icd")) for folder in folders)), [path])
    if icds[0].is_dir():
        raise UsageError(f"there is no .icd file in {path}, or in {path / VENDORS}")
    libraries = list(map(_library_of, icds))
    # Only ocl-icd takes a single file, and no loader takes a byte order mark. All take a folder.
    digest = hashlib.sha256(os.fsencode("\0".join(libraries))).hexdigest()[:16]
    folder = files.cache_folder() / "vendors" / digest
    for number, library in enumerate(libraries):
        if not (copy := folder / f"{number}.icd").exists():
            files.write_atomically(copy, f"{library}\n")
    others = ["OCL_ICD_FILENAMES="] if "OCL_ICD_FILENAMES" in os.environ else []
    return [f"OCL_ICD_VENDORS={folder}/", *others]
