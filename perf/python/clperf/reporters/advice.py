"""What would settle a verdict, by its reason."""

import math
import shlex

from clperf.model.verdicts import Finding, Reason, Verdict

RECORD = "`baseline record` on code that you trust would settle it"
_ALWAYS = {
    Reason.NOT_REACHED: "a larger --budget would settle it",
    Reason.OUT_OF_TIME: "a larger --case-budget or --budget would settle it",
    Reason.STALE_BUILD: "building it would settle it",
    Reason.NOT_REBUILT: "`baseline rebuild` would settle it, or show why it cannot",
    Reason.UNTRACED: (
        "allowing ptrace would settle it, as with Docker's --cap-add SYS_PTRACE; "
        "--allow-inconclusive does without the proof"
    ),
    Reason.SHARED_FILES: (
        'a command in the manifest that makes it from each revision, as in build = ["make"], would '
        "settle it; so would listing it under inputs, if it is only data"
    ),
    Reason.LOCAL_FILES: (
        "committing that would settle it; so would two revisions, as in `compare main HEAD`"
    ),
    Reason.ONE_PROCESS: "comparing builds would settle it, as would a smaller --process-spread",
    Reason.FEW_TRIALS: (
        "three or more in each file would settle it, as from --benchmark_repetitions=10"
    ),
    Reason.STUCK_CLOCK: "another driver would settle it; --allow-inconclusive does without",
    Reason.NOT_MODELLED: "a run on the card would settle it; --target none judges this device",
    Reason.NO_WITNESS: "if that is meant, `baseline accept` takes it",
}
# By whether the old side is a baseline or the trusted commit, or else another version.
_IF_MEANT = {
    Reason.OTHER_WORK: ("`baseline accept`", "--trust-rules"),
    Reason.NOT_COMPARED: ("`baseline accept --outputs`", "--trust-rules"),
    Reason.FAILS_OLD_CHECK: ("`baseline accept --outputs`", "--trust-rules"),
    Reason.NO_LONGER_CHECKED: ("`baseline accept --outputs`", "--trust-rules"),
    Reason.OTHER_ANSWER: ("`baseline accept --outputs`", ""),
    Reason.GAVE_UP: ("`baseline accept --outputs`", "--trust-rules"),
    Reason.ONLY_IN_OLD: ("", "--trust-rules"),
}


def _on_noise(verdict: Verdict) -> str:
    enough = math.ceil(100 * max(abs(bound - 1) for bound in verdict.interval or [1]))
    return f"a quieter machine, a larger size or --threshold {enough}% would settle it"


def on(verdict: Verdict) -> str:
    """Empty where there is nothing to do."""
    reason = verdict.reason
    is_check = bool(verdict.baseline or (verdict.rerun and verdict.rerun.words[0] == "check"))
    if reason is None or verdict.verdict is Finding.SKIPPED:
        return ""
    if reason is Reason.LOST_CASE:
        return f"if that is meant, run `baseline retire {shlex.quote(verdict.case)}`"
    if reason is Reason.NOISE:
        return _on_noise(verdict)
    if reason in (Reason.NO_OLD_CODE, Reason.NOT_KEPT):
        return RECORD if is_check else "an old side that runs, on its own files, would settle it"
    if reason in _IF_MEANT:
        remedy = _IF_MEANT[reason][0 if is_check else 1]
        return remedy and f"if the change is meant, {remedy} takes it"
    return _ALWAYS.get(reason, "")
