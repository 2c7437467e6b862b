"""Draws how an image differs from the one that was expected."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clperf.system import cache_parts, files, picture_files

LONGEST_SIDE, GAP = 1024, 8


def _as_colours(pixels: NDArray[Any], lowest: float, highest: float) -> NDArray[Any]:
    channels = pixels[..., :3] if pixels.shape[-1] >= 3 else np.repeat(pixels[..., :1], 3, axis=-1)
    return np.asarray(np.nan_to_num((channels - lowest) / (highest - lowest or 1))).clip(0, 1)


def _errors(expected: NDArray[Any], found: NDArray[Any], step: int) -> NDArray[Any]:
    """The largest in each square of `step` pixels, so that a single bad one still shows."""
    rows = []
    for first in range(0, len(expected), step):
        old, new = (side[first : first + step].astype(np.float64) for side in (expected, found))
        same = (old == new) | (np.isnan(old) & np.isnan(new))
        error = np.where(same, 0, np.nan_to_num(abs(new - old), nan=np.inf, posinf=np.inf))
        rows.append(np.maximum.reduceat(error.max(axis=(0, 2)), range(0, old.shape[1], step)))
    return np.array(rows)


def draw_difference(expected: NDArray[Any], found: NDArray[Any], subject: str) -> str:
    """Both are rows of pixels of channels. Returns a sentence that says where the picture is."""
    step = math.ceil(max(expected.shape[:2]) / LONGEST_SIDE)
    with np.errstate(all="ignore"):
        sides = [side[::step, ::step].astype(np.float64) for side in (expected, found)]
        finite = sides[0][np.isfinite(sides[0])]
        panels = [_as_colours(side, finite.min(initial=0), finite.max(initial=0)) for side in sides]
        errors = _errors(expected, found, step)
        heat = np.minimum(errors / (errors[np.isfinite(errors)].max(initial=0) or 1), 1)
    panels.append(np.stack([np.where(errors > 0, 0.4 + 0.6 * heat, 0), heat**2, 0 * heat], axis=-1))
    gap = np.ones((len(errors), GAP, 3))
    joined = np.concatenate([panels[0], gap, panels[1], gap, panels[2]], axis=1)
    path: Path = files.cache_folder() / "pictures" / f"{files.slug(subject)[:200]}.png"
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        colours = np.rint(255 * joined).astype(np.uint8)
        picture_files.write_png(path, colours, cache_parts.PICTURE_MARK)
    except OSError as error:
        return f"a picture of it could not be written to {path}: {error.strerror}"
    return f"{path} shows the expected image, this one and their difference"
