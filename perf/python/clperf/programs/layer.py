"""Gets the layer into a program, even where its OpenCL loader knows nothing of layers."""

import functools
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.job import Tools
from clperf.programs.ledger import Ledger
from clperf.programs.placement import preloadable
from clperf.system import process
from clperf.system.home import OWN_BUILD

LIBRARY = "libclperf_layer.so"
LOADER = "libOpenCL.so.1"
UNSEEN = (
    "the layer saw no OpenCL call: either the program makes none, or it reaches its driver without "
    "a loader that reads OPENCL_LAYERS (ocl-icd 2.3 or later, or Khronos's), or it starts the "
    "process that does with an emptied environment"
)
_LISTING_TIMEOUT = 30


def _library(tools: Tools) -> Path:
    """It is built beside the other tools."""
    folders = [tool.parent for tool in [tools.tracer] if tool] + [OWN_BUILD / "perf"]
    for path in (folder / LIBRARY for folder in folders):
        if path.is_file():
            return path
    raise ClperfError(f"{LIBRARY} is not built; run scripts/quickstart")


@functools.cache
def _knows_layers(loader: str) -> bool:
    return b"OPENCL_LAYERS" in Path(loader).read_bytes()


@functools.cache
def _loaders_listed_by(*command: str, environment: tuple[str, ...] = ()) -> list[str]:
    tool = shutil.which(command[0], path=f"{os.defpath}:/sbin:/usr/sbin")
    listing = (
        process.run([tool, *command[1:]], _LISTING_TIMEOUT, environment).stdout if tool else ""
    )
    pattern = rf"{re.escape(LOADER)} (?:\(.*64.*\) )?=> (/.*?)(?: \(0x\w+\))?$"
    return re.findall(pattern, listing, re.MULTILINE)


@functools.cache
def _folder_with(loader: str) -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="clperf-loader-")
    for name in (LOADER, LOADER.removesuffix(".1")):
        Path(folder.name, name).symlink_to(loader)
    return folder


def _way_in(executable: Path | None, variables: dict[str, str]) -> list[str]:
    """If the program would get a loader that ignores layers, as CUDA's does, it gets another."""
    search = variables.get("LD_LIBRARY_PATH", "")
    in_path = [os.path.join(folder, LOADER) for folder in search.split(":") if folder]
    loaders = list(filter(os.path.isfile, in_path + _loaders_listed_by("ldconfig", "-p")))
    if executable:
        setting = (f"LD_LIBRARY_PATH={search}",)
        loaders = _loaders_listed_by("ldd", str(executable), environment=setting) + loaders
    able = next(filter(_knows_layers, loaders), None)
    if able is None or able == loaders[0]:
        return []
    # The folder serves programs that open the loader themselves. Preloading overrules an RPATH.
    return [
        f"LD_LIBRARY_PATH={':'.join(filter(None, [_folder_with(able).name, search]))}",
        f"LD_PRELOAD={variables.get('LD_PRELOAD', '')} {preloadable(Path(able))}",
    ]


def environment(
    ledger: Ledger, tools: Tools, settings: Sequence[str], executable: Path | None = None
) -> list[str]:
    """`settings`, and after them those that make the program's processes write into `ledger`."""
    variables = os.environ | dict(setting.split("=", 1) for setting in settings)
    layers = [variables.get("OPENCL_LAYERS"), preloadable(_library(tools))]
    return [
        *settings,
        *ledger.environment,
        *_way_in(executable, variables),
        f"OPENCL_LAYERS={':'.join(filter(None, layers))}",
    ]
