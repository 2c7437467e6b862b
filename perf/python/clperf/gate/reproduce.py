"""Command lines that run part of this command again."""

import shlex

from clperf.gate.criteria import Criteria
from clperf.measure.request import DEFAULT_TIMEOUT, Request
from clperf.model.cases import Case
from clperf.system import process


def repeated_flags(request: Request, criteria: Criteria) -> dict[str, object]:
    """The options that a command which reproduces a verdict has to repeat."""
    paths, settings = request.paths, request.settings
    return {
        "build-dir": paths.build_dir and paths.build_dir.absolute(),
        "baselines": paths.baselines and paths.baselines.absolute(),
        "kernel-dir": settings.kernel_dir,
        "kernel-path": settings.kernel_path,
        "threshold": criteria.threshold and f"{100 * criteria.threshold:g}%",
        "timeout": settings.timeout if settings.timeout != DEFAULT_TIMEOUT else None,
        "threads": settings.threads if settings.threads != 1 else None,
        "seed": settings.seed if settings.seed != 1 else None,
        "cold": settings.cold,
        "strict": criteria.strict,
        "fail-on-drift": criteria.fail_on_drift,
        "no-all-cores": not criteria.all_cores,
    }


def command_for(case: Case, words: list[str], flags: dict[str, object]) -> str:
    """A shell command that does `words`, which name the workload, for this case alone."""
    command = [*process.own_command(), *words]
    command += ["--variant", case.variant, "--type", case.type, "--sizes", str(case.size)]
    command += [
        word for setting in case.settings for word in ("--set", setting.replace(",", "\\,"))
    ]
    return shlex.join(command + as_words(flags))


def as_words(flags: dict[str, object]) -> list[str]:
    """A list repeats its flag, and None or False leaves it out."""
    words = []
    for name, given in flags.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return words
