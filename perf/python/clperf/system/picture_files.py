"""Reads pictures with every bit that their files hold, and writes them."""

import re
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from clperf.model.errors import UsageError

_BEGINNINGS = {
    "PNG": rb"\x89PNG",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "PNM": rb"P[1-6Ff]\s+(#.*\s+)*\d+\s+\d+\s|P7\n",
    "OpenEXR": rb"v/1\x01",
    "Radiance": rb"#\?(RADIANCE|RGBE)",
    "JPEG": rb"\xff\xd8\xff",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "SGI": rb"\x01\xda[\0\x01][\x01\x02]",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM[\0-\xff]{4}\0{4}",
    "WebP": rb"RIFF[\0-\xff]{4}WEBP",
}
WITHOUT_A_MARK = (".tga", ".ico")


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def is_picture(path: Path) -> bool:
    """By what it holds, whatever its name."""
    return bool(re.match(b"|".join(_BEGINNINGS.values()), _start_of(path)))


def frames(path: Path) -> list[NDArray[Any]]:
    """Each is rows of pixels of channels, in the file's own type."""
    import OpenImageIO as oiio

    start = _start_of(path)
    if re.match(rb"(?s)\x89PNG.*\0\0\0\x08acTL", start):
        raise UsageError("it is an animated PNG, of which only the first frame could be read")
    settings = oiio.ImageSpec()
    # Otherwise colours are turned into RGB and multiplied by their alpha, which loses some.
    settings.attribute("oiio:RawColor", int(start[:2] in (b"II", b"MM")))
    settings.attribute("oiio:UnassociatedAlpha", 1)
    picture = oiio.ImageInput.open(str(path), settings)
    found: list[Any] = []
    while picture and picture.seek_subimage(len(found), 0):
        spec = picture.spec()
        found.append(picture.read_image(len(found), 0, 0, spec.nchannels, spec.format))
    reason = picture.geterror() if picture else oiio.geterror()
    if not found or any(frame is None for frame in found):
        raise UsageError(f"it cannot be read as a picture: {' '.join(reason.split())[:200]}")
    return found


def write_png(path: Path, colours: NDArray[Any], title: str) -> None:
    """`colours` are rows of pixels of three bytes. Raises OSError."""
    import OpenImageIO as oiio

    picture = oiio.ImageBuf(colours)
    picture.specmod().attribute("DocumentName", title)
    if not picture.write(str(path)):
        raise OSError(0, picture.geterror())
