"""Stands in for an OpenCL loader that knows nothing of layers, as CUDA's does not."""

import functools
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from clperf.programs.placement import preloadable
from clperf.system import process

LOADER = "libOpenCL.so.1"
FOLDER_PREFIX = "clperf-loader-"
_LISTING_TIMEOUT = 30
# The stand-in reads these under other names, so that its settings do not reach a loader that the
# program brings along, as PyOpenCL does.
_VENDORS, _SORT = "OCL_ICD_VENDORS", "OCL_ICD_PLATFORM_SORT"


def _private(variable: str) -> str:
    return variable.replace("OCL_ICD", "CLPERF_")


@functools.cache
def _knows_layers(loader: str) -> bool:
    return b"OPENCL_LAYERS" in Path(loader).read_bytes()


@functools.cache
def _listed_by(*command: str, environment: tuple[str, ...] = ()) -> list[str]:
    tool = shutil.which(command[0], path=f"{os.defpath}:/sbin:/usr/sbin")
    listing = (
        process.run([tool, *command[1:]], _LISTING_TIMEOUT, environment).stdout if tool else ""
    )
    pattern = rf"{re.escape(LOADER)} (?:\(.*64.*\) )?=> (/.*?)(?: \(0x\w+\))?$"
    return re.findall(pattern, listing, re.MULTILINE)


def _linked(executable: Path | None, search: str) -> list[str]:
    setting = (f"LD_LIBRARY_PATH={search}",)
    return _listed_by("ldd", str(executable), environment=setting) if executable else []


def _drivers(variables: Mapping[str, str]) -> tuple[bytes, ...]:
    """In the order of Khronos's loader, which CUDA's is. Older ocl-icd has no OCL_ICD_FILENAMES."""
    named = os.fsencode(variables.get("OCL_ICD_FILENAMES", "")).split(b":")
    folder = Path(variables.get(_VENDORS) or "/etc/OpenCL/vendors")
    registered = [path.read_bytes().strip() for path in sorted(folder.glob("*.icd"))]
    return tuple(dict.fromkeys(filter(None, named + registered)))


@functools.cache
def _stand_in(loader: str, drivers: tuple[bytes, ...]) -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX)
    code = Path(loader).read_bytes()
    for variable in (_VENDORS, _SORT):
        code = code.replace(variable.encode(), _private(variable).encode())
    Path(folder.name, LOADER).write_bytes(code)
    Path(folder.name, LOADER.removesuffix(".1")).symlink_to(LOADER)
    for number in range(len(drivers)):
        Path(folder.name, f"{number}.icd").touch()
    # ocl-icd takes them in the order in which the folder lists them.
    listed = [name for name in os.listdir(folder.name) if name.endswith(".icd")]
    for name, driver in zip(listed, drivers, strict=True):
        Path(folder.name, name).write_bytes(driver + b"\n")
    return folder


def way_in(executable: Path | None, variables: Mapping[str, str]) -> list[str]:
    """The settings, if any are needed, that give the program a loader which reads layers, with
    the drivers that it would have had, in the same order."""
    search = variables.get("LD_LIBRARY_PATH", "")
    in_path = [os.path.join(folder, LOADER) for folder in search.split(":") if folder]
    found = _linked(executable, search) + in_path + _listed_by("ldconfig", "-p")
    loaders = list(filter(os.path.isfile, found))
    able = next(filter(_knows_layers, loaders), None)
    if able is None or able == loaders[0]:
        return []
    folder = _stand_in(able, _drivers(variables)).name
    search = ":".join(filter(None, [folder, search]))
    settings = [
        f"LD_LIBRARY_PATH={search}",
        f"{_private(_VENDORS)}={folder}/",
        f"{_private(_SORT)}=none",
    ]
    if all(map(_knows_layers, _linked(executable, search))):
        return settings
    # Only preloading overrules an RPATH.
    preloaded = preloadable(Path(folder, LOADER))
    return [*settings, f"LD_PRELOAD={variables.get('LD_PRELOAD', '')} {preloaded}"]
