"""Where clperf's own files are: a checkout, or an installed folder that is laid out like one."""

import ctypes
import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
HOME = _PACKAGE / "home" if (_PACKAGE / "home").is_dir() else _PACKAGE.parents[2]
OWN_BUILD = HOME / "build"
CMAKE_PACKAGE = OWN_BUILD / "cmake"


def lend_loader() -> None:
    """Debian installs a driver without the OpenCL loader. The wheel has one for such a machine."""
    if not (bundled := HOME / "bundled").is_dir():
        return
    try:
        ctypes.CDLL("libOpenCL.so.1")
    except OSError:
        folders = filter(None, [os.environ.get("LD_LIBRARY_PATH"), str(bundled)])
        os.environ["LD_LIBRARY_PATH"] = ":".join(folders)
        os.environ.setdefault("OCL_ICD_VENDORS", "/etc/OpenCL/vendors")
