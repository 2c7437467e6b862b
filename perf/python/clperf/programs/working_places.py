"""The places that are clperf's or the driver's, wherever they lie. They are never the user's."""

import os
import re
import tempfile

from clperf.model.job import Job
from clperf.programs import kernel_caches, layer, loaders
from clperf.system import files

OUTPUTS_PREFIX, RUN_PREFIX = "clperf-outputs-", "clperf-run-"
_PREFIXES = (OUTPUTS_PREFIX, RUN_PREFIX, loaders.FOLDER_PREFIX, kernel_caches.FOLDER_PREFIX)


def _in_cache(*names: str) -> list[str]:
    return [os.path.realpath(files.cache_folder() / name) for name in names]


def _tools(job: Job) -> list[str]:
    tools = [path for path in vars(job.tools).values() if path]
    return [os.path.realpath(p) for p in tools + [tool.with_name(layer.LIBRARY) for tool in tools]]


def pattern(job: Job) -> re.Pattern[str]:
    """It matches the whole of such a path."""
    temporary = re.escape(os.path.realpath(tempfile.gettempdir()))
    kinds = [
        rf"{temporary}/({'|'.join(_PREFIXES)})\w+(/.*)?",
        *(rf"{re.escape(path)}(/.*)?" for path in _in_cache("vendors", "outputs")),
        *(rf"{re.escape(path)}/kernels-\w+(/.*)?" for path in _in_cache("drivers")),
        *map(re.escape, _tools(job)),
        kernel_caches.pattern(job),
    ]
    return re.compile("|".join(kinds), re.DOTALL)


def places(job: Job) -> list[str]:
    """Those that a run must be able to reach. Some may hold files of the user's too."""
    return [
        os.path.realpath(tempfile.gettempdir()),
        *_in_cache("references", "worktrees", "drivers", "vendors", "outputs"),
        *_tools(job),
        *kernel_caches.usual_folders(job),
        *kernel_caches.named_folders(job),
    ]
