"""An old side for tests whose runs are made up."""

from dataclasses import dataclass, replace
from pathlib import Path

from clperf.gate.old_side import OldSide


@dataclass
class Twin(OldSide):
    """The same job of another program, about which there is no doubt."""

    executable: Path
    baseline = None

    def job(self, new):
        return replace(new, executable=self.executable)

    def doubt(self, old, new):
        return None
