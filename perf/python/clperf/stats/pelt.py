"""PELT (Killick and others, 2012) for changes of mean, as ruptures implements it."""

import functools
import importlib.machinery
import importlib.util
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import NDArray


@functools.cache
def _compiled_search() -> ModuleType:
    """The extension behind `ruptures.KernelCPD`, which is all of ruptures that is needed.

    `import ruptures` takes two seconds, for parts of SciPy that its other methods use. A test holds
    the two to the same answers, and pyproject.toml pins the version.
    """
    package = importlib.util.find_spec("ruptures")
    if package and package.origin:
        folder = Path(package.origin).parent / "detection" / "_detection"
        spec = importlib.machinery.PathFinder.find_spec("ekcpd", [str(folder)])
        if spec and spec.loader:
            module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            return module
    raise ModuleNotFoundError(name="ruptures 1.1")


def edges(values: NDArray[np.float64], penalty: float, shortest: int) -> list[int]:
    """0, the first index of each later level, and the length."""
    previous = _compiled_search().ekcpd_pelt_L2(values.reshape(-1, 1), penalty, shortest)
    found = [len(values)]
    while found[-1] > 0:
        found.append(int(previous[found[-1]]))
    return found[::-1]
