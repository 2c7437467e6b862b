"""What all plots share. Importing it imports Matplotlib, which is slow."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from clperf.system import files

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999"]
MARKERS = "osD^vP*X"


def plain(text: str) -> str:
    """Keeps Matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


def save(figure: Figure, path: Path) -> None:
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix.lower().lstrip("."), dpi=110)
    files.write_atomically(path, image.getvalue())
