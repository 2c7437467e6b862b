"""OpenCL's images and samplers by the names that manifests give them, and pictures in files."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clperf.manifests.cl_types import ClType
from clperf.manifests.keys import at
from clperf.model.errors import UsageError
from clperf.system import picture_files

# Each with its value in CL/cl.h. A kind has the length of its shape too.
KINDS = {
    **{"image1d": (0x10F4, 1), "image1d_buffer": (0x10F6, 1), "image1d_array": (0x10F5, 2)},
    **{"image2d": (0x10F1, 2), "image2d_array": (0x10F3, 3), "image3d": (0x10F2, 3)},
}
# With the channels of a picture that a pixel holds.
ORDERS = {
    **{"r": (0x10B0, "L"), "a": (0x10B1, "A"), "rg": (0x10B2, "RG"), "ra": (0x10B3, "LA")},
    **{"rgb": (0x10B4, "L"), "rgba": (0x10B5, "RGBA"), "bgra": (0x10B6, "BGRA")},
    **{"argb": (0x10B7, "ARGB"), "intensity": (0x10B8, "L"), "luminance": (0x10B9, "L")},
    **{"srgba": (0x10C1, "RGBA"), "sbgra": (0x10C2, "BGRA"), "abgr": (0x10C3, "ABGR")},
}
# With the type that is stored.
CHANNELS = {
    **{"snorm_int8": (0x10D0, "char"), "snorm_int16": (0x10D1, "short")},
    **{"unorm_int8": (0x10D2, "uchar"), "unorm_int16": (0x10D3, "ushort")},
    **{"unorm_short_565": (0x10D4, "ushort"), "unorm_short_555": (0x10D5, "ushort")},
    **{"unorm_int_101010": (0x10D6, "uint"), "signed_int8": (0x10D7, "char")},
    **{"signed_int16": (0x10D8, "short"), "signed_int32": (0x10D9, "int")},
    **{"unsigned_int8": (0x10DA, "uchar"), "unsigned_int16": (0x10DB, "ushort")},
    **{
        "unsigned_int32": (0x10DC, "uint"),
        "half_float": (0x10DD, "half"),
        "float": (0x10DE, "float"),
    },
}
ADDRESSING = {
    **{"none": 0x1130, "clamp_to_edge": 0x1131, "clamp": 0x1132},
    **{"repeat": 0x1133, "mirrored_repeat": 0x1134},
}
FILTERS = {"nearest": 0x1140, "linear": 0x1141}
# The shares of red, green and blue in grey, by ITU-R BT.601, in units of 2^-16.
LUMA = np.array([19595, 38470, 7471])


def pixel_type(order: str, channel: str) -> ClType:
    return ClType(CHANNELS[channel][1], len(ORDERS[order][1]))


def full_scale(channel: str) -> int | None:
    """What is stored for the 1.0 that a kernel reads from a normalised channel."""
    normalised = channel.partition("_")[2] in ("int8", "int16") and "norm" in channel
    return int(np.iinfo(ClType(CHANNELS[channel][1], 1).dtype).max) if normalised else None


def read_picture(path: Path, rows: int, columns: int, channels: str) -> NDArray[Any]:
    """As 8 or 16 bits a channel, repeated or cut to the size that is asked for."""
    try:
        if not picture_files.is_picture(path):
            raise UsageError(f"cannot read {path}: it is not a whole PNG file")
        with at(path):
            stored = np.moveaxis(picture_files.frames(path)[0], -1, 0)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    colours = stored[:3] if len(stored) >= 3 else stored[[0, 0, 0]]
    opaque = np.full_like(stored[0], np.iinfo(stored.dtype).max)
    planes = dict(zip("RGB", colours, strict=True))
    planes["A"] = stored[-1] if len(stored) in (2, 4) else opaque
    planes["L"] = ((np.tensordot(LUMA, colours, 1) + 2**15) >> 16).astype(stored.dtype)
    pixels = np.stack([planes[channel] for channel in channels], axis=-1)
    return pixels.take(range(rows), 0, mode="wrap").take(range(columns), 1, mode="wrap")
