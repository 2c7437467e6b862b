"""The commands that run part of this command again."""

from collections.abc import Mapping

from clperf.measure.request import DEFAULT_TIMEOUT, Request
from clperf.model.cases import Case
from clperf.model.verdicts import Rerun, as_options


def repeated(request: Request) -> dict[str, object]:
    """The options that a command which reproduces a verdict has to repeat."""
    paths, settings = request.paths, request.settings
    return {
        "build-dir": paths.build_dir and paths.build_dir.absolute(),
        "baselines": paths.baselines and paths.baselines.absolute(),
        "kernel-dir": settings.kernel_dir,
        "kernel-path": settings.kernel_path,
        "timeout": settings.timeout if settings.timeout != DEFAULT_TIMEOUT else None,
        "threads": settings.threads if settings.threads != 1 else None,
        "seed": settings.seed if settings.seed != 1 else None,
        "target": request.target,
        "cold": settings.cold,
    }


def of_case(case: Case, words: list[str], given: Mapping[str, object], folder: str = "") -> Rerun:
    """`words` are the command and its operands, which name the workload."""
    words = [*words, "--variant", case.variant, "--type", case.type, "--sizes", str(case.size)]
    words += [word for setting in case.settings for word in ("--set", setting.replace(",", "\\,"))]
    return Rerun(words, as_options(given), folder)
