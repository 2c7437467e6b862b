"""A manifest frozen with everything that it reads, as a baseline's reference."""

import glob
from dataclasses import replace
from pathlib import Path

from clperf.manifests import loading
from clperf.manifests.model import Manifest, is_file


def freeze(path: Path, kernel_dir: Path | None) -> tuple[Manifest, dict[str, Path]]:
    """The manifest with its data files renamed, and those files by their new relative paths."""
    manifest, home = loading.load(path, kernel_dir), path.resolve().parent
    paths: dict[str, Path] = {}
    folders: dict[Path, str] = {}

    def kept(relative: str, pattern: str) -> str:
        original = home / relative
        folder = folders.setdefault(original.parent, f"data{len(folders)}")
        for file in sorted(original.parent.glob(pattern)):
            paths[f"{folder}/{file.name}"] = file
        return f"{folder}/{original.name}"

    def array(text: str) -> str:
        pattern = glob.escape(Path(text).name).replace("{n}", "*")
        return kept(text, pattern) if is_file(text) else text

    def function(text: str) -> str:
        # It may import its neighbours.
        file, colon, called = text.rpartition(":")
        return kept(file.strip(), "*.py") + colon + called if text else ""

    args = [
        replace(a, init=array(a.init), expect=array(a.expect), reference=function(a.reference))
        for a in manifest.args
    ]
    return replace(manifest, args=args), paths
