"""Runs a command as its user would, but under the layer."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from clperf.model.errors import ClperfError, UsageError
from clperf.model.job import Tools
from clperf.model.profiles import TRANSFERS, CallKind, Profile, Scope
from clperf.programs import layer
from clperf.programs.ledger import Ledger
from clperf.system import process
from clperf.system.background import Background

# Perfetto's page opens a trace of about this many; they take 48 MB until the run ends.
MOST_SPANS = 1_000_000


@dataclass(frozen=True)
class ProfiledRun:
    code: int
    profile: Profile
    ledger: Ledger
    interruption: KeyboardInterrupt | None

    def require_success(self, program: str) -> None:
        """An empty profile is none."""
        if self.interruption:
            raise self.interruption
        if self.code != 0:
            raise ClperfError(f"{program} {process.describe_exit(self.code)}")
        if not self.ledger.was_opened:
            raise ClperfError(layer.UNSEEN)
        commands = [CallKind.LAUNCH, CallKind.BUILD, *TRANSFERS]
        if not any(self.profile.calls[kind].count for kind in commands):
            raise ClperfError(
                f"{program} looked at OpenCL, but gave no device any work; it may have found none "
                "to its liking, and have worked on the host"
            )


def profile_command(command: list[str], *, traced: bool) -> ProfiledRun:
    """It keeps our input and output, and writes its files where it likes."""
    if (executable := shutil.which(command[0])) is None:
        is_here = "/" not in command[0] and Path(command[0]).is_file()
        hint = f"; for the file here, write ./{command[0]}" if is_here else ""
        raise UsageError(f"there is no program {command[0]}{hint}")
    ledger = Ledger(detailed=True, most_spans=MOST_SPANS * traced)
    child = Background(command, layer.environment(ledger, Tools(), [], Path(executable)))
    interruption = None
    try:
        child.wait()
    except KeyboardInterrupt as error:
        interruption = error
    code = child.close()
    return ProfiledRun(code, ledger.profile(Scope.PROGRAM, child.age_ns), ledger, interruption)
