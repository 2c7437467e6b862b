"""The host's answer for stencil.toml."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve


def two_steps(grid: NDArray[np.float64], RADIUS: int) -> NDArray[np.float64]:
    cross = np.zeros((2 * RADIUS + 1, 2 * RADIUS + 1))
    cross[RADIUS, :] = cross[:, RADIUS] = 1 / (4 * RADIUS + 1)
    for _ in range(2):
        grid = convolve(grid, cross, mode="nearest")
    return grid
