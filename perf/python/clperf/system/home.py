"""Where clperf's own files are: a checkout, or an installed folder that is laid out like one."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
HOME = _PACKAGE / "home" if (_PACKAGE / "home").is_dir() else _PACKAGE.parents[2]
OWN_BUILD = HOME / "build"
CMAKE_PACKAGE = OWN_BUILD / "cmake"
