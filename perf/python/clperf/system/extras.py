"""The Python packages that the default install leaves out."""

import importlib.util
import sys

from clperf.model.errors import ClperfError

EXTRAS = {"matplotlib": "plots", "scipy": "audit", "submitit": "slurm", "qmctoolscl": "benchmark"}
PACKAGES = {"clang": "libclang", "OpenImageIO": "openimageio"}


def advice_on(module: str, extra: str = "") -> str:
    module = module.partition(".")[0]
    package, extra = PACKAGES.get(module, module), extra or EXTRAS.get(module, "")
    wanted = f"'clperf[{extra}]'" if extra else package
    return (
        f"the Python package {package} is missing; install it with "
        f"`{sys.executable} -m pip install {wanted}`"
    )


def has(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def require(module: str, extra: str = "") -> None:
    """Before any measuring, so that no run is lost for want of it."""
    if not has(module):
        raise ClperfError(advice_on(module, extra))
