"""Tells code from data, where a file shows which it is."""

import hashlib
import mimetypes
import re
from pathlib import Path

_CODE = re.compile(
    r"\.(so(\.[\d.]+)?|cl|clh|h|hpp|inc|spv|ptx|py|pyz|sh|pl|rb|lua|jl|js|R|tcl|jar|class|wasm)$"
)
COMPILED_SUFFIXES = (
    *(".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".cu", ".cuh", ".hip", ".S"),
    *(".f", ".f90", ".F90", ".rs", ".go", ".zig", ".java", ".cs", ".hs", ".swift", ".pyx"),
)
PACKAGE_FOLDERS = frozenset({"site-packages", "dist-packages"})
_ARRAYS = (".npy", ".npz", ".h5", ".hdf5", ".raw", ".exr", ".dng")


def is_code(path: Path) -> bool:
    if _CODE.search(path.name):
        return True
    with path.open("rb") as file:
        return file.read(4).startswith((b"\x7fELF", b"#!"))


def is_data(path: Path) -> bool:
    """By its name: a picture, a sound, a film or an array."""
    kind = mimetypes.guess_type(path.name)[0] or ""
    return kind.startswith(("image/", "audio/", "video/")) or path.suffix.lower() in _ARRAYS


def label_of(path: Path) -> str:
    """Its name, and enough of a hash to tell two versions of it apart."""
    with path.open("rb") as file:
        return f"{path.name} ({hashlib.file_digest(file, 'sha256').hexdigest()[:8]})"
