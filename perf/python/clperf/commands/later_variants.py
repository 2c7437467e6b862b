"""The variants that a workload's first CTest test judges on behalf of the later tests."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.commands import later_tests
from clperf.gate import run
from clperf.measure.request import Request
from clperf.model.errors import ClperfError, NothingComparedError
from clperf.model.verdicts import Verdict, VerdictFile
from clperf.reporters import ctest
from clperf.system.console import say


@dataclass
class LaterVariants:
    folder: Path
    first_test: str
    _found: dict[tuple[str, str], list[Verdict]] = field(default_factory=dict)
    """By workload and variant."""

    def added_to(self, request: Request) -> Request:
        wanted, names = request.wanted, request.paths.workloads
        if wanted.names_cases or len(names) != 1:
            return request
        try:
            workload = request.paths.open_build().workload(names[0])
        except ClperfError:
            return request
        gated = workload.gated_variants
        if wanted.variants != gated[:1]:
            return request
        later = (each for each in workload.variants if each.name.lower() in gated[1:])
        self._found = {(workload.name, each.name): [] for each in later}
        return replace(request, wanted=replace(wanted, variants=gated))

    def own(self, verdicts: Iterable[Verdict]) -> Iterator[Verdict]:
        for verdict in verdicts:
            workload, variant, *_ = *verdict.case.split("/"), ""
            if (workload, variant) in self._found:
                self._found[workload, variant].append(verdict)
            else:
                yield verdict

    def leave(self, own: VerdictFile, publish: Callable[[VerdictFile], None]) -> None:
        for (workload, variant), verdicts in self._found.items():
            if not verdicts:
                continue
            report, test = replace(own, verdicts=[]), f"{workload}.{variant}"
            run.gather(verdicts, report)
            with suppress(NothingComparedError), redirect_stdout(io.StringIO()) as output:
                say(f"these cases ran as part of perf.{self.first_test}")
                code = ctest.exit_code(report.verdicts)
                publish(report)
                waiting = later_tests.waiting_folder(self.folder)
                ctest.tell_verdicts(report, waiting, test, [variant.lower()])
                later_tests.leave(self.folder, workload, test, output.getvalue(), code)
