"""Gets the layer into a program."""

from collections.abc import Sequence
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.job import Tools
from clperf.programs import loaders
from clperf.programs.ledger import Ledger
from clperf.programs.placement import preloadable
from clperf.system import process
from clperf.system.home import OWN_BUILD

LIBRARY = "libclperf_layer.so"
UNSEEN = (
    "the layer saw no OpenCL call: either the program makes none, or it reaches its driver without "
    "a loader that reads OPENCL_LAYERS (ocl-icd 2.3 or later, or Khronos's), or it starts the "
    "process that does with an emptied environment"
)


def find(tools: Tools) -> Path | None:
    """It is built beside the other tools."""
    folders = [tool.parent for tool in [tools.tracer] if tool] + [OWN_BUILD / "perf"]
    return next(filter(Path.is_file, (folder / LIBRARY for folder in folders)), None)


def library(tools: Tools) -> Path:
    if path := find(tools):
        return path
    raise ClperfError(f"{LIBRARY} is not built; run scripts/quickstart")


def loading(tools: Tools, settings: Sequence[str], executable: Path | None = None) -> list[str]:
    """`settings`, and after them those that get the layer into the program's processes."""
    variables = process.variables_with(settings)
    layers = [*variables.get("OPENCL_LAYERS", "").split(":"), preloadable(library(tools))]
    return [
        *settings,
        *loaders.way_in(executable, variables),
        f"OPENCL_LAYERS={':'.join(filter(None, dict.fromkeys(layers)))}",
    ]


def environment(
    ledger: Ledger, tools: Tools, settings: Sequence[str], executable: Path | None = None
) -> list[str]:
    """The same, with the layer writing into `ledger`."""
    return loading(tools, [*settings, *ledger.environment], executable)
