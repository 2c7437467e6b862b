"""A night's build lies in another folder than the one that was recorded, so its files have other
hashes even if nothing has changed. This shows that nothing has, from what went into them."""

import os
from dataclasses import dataclass

from clperf.gate.old_side import Recorded, newer_libraries
from clperf.measure.probing import Probe
from clperf.model.job import Job
from clperf.project import git, revisions, sources, staleness, twins
from clperf.project.build import Build
from clperf.system import git_files

# `nightly` sets this to the time since which the options of its build have been the user's.
CONFIGURED_AT = "CLPERF_CONFIGURED_AT"


@dataclass
class RecordedElsewhere(Recorded):
    build: Build

    def is_same_code(self, new: Probe) -> bool:
        return super().is_same_code(new) or self._has_same_sources(new)

    def is_plainly_other(self, new: Job) -> bool:
        return False

    def _has_same_sources(self, new: Probe) -> bool:
        made, build, job, used = self.baseline.recording, self.build, new.job, new.files
        top = sources.repository_of(build.project_of(self.workload))
        if not (top and made.commit and git.resolve(top, made.commit)) or made.dirty:
            return False
        same_kernels = (job.kernel_path or "") == self.baseline.entry.kernel_path
        if made.kernel_dir or job.kernel_dir or not same_kernels or made.site != job.device.site:
            return False
        if not used.followed or used.gaps or newer_libraries(self.baseline, new)[1]:
            return False
        # What FetchContent has downloaded is in no commit.
        if (build.folder / "_deps").exists():
            return False
        inputs = {*used.sources, *staleness.inputs_of(build.folder)}
        for name in set(git_files.listed(top, "diff", "--name-only", "--no-renames", made.commit)):
            if not twins.is_seldom_source(name) or str(top / name) in inputs:
                return False
        own = (f"{top}/", f"{build.folder.resolve()}/")
        others = [path for path in inputs if not path.startswith(own) and os.path.exists(path)]
        named = [v for k, v in build.cmake_cache.items() if k.endswith("_COMPILER")]
        times = map(os.path.getctime, [*others, *revisions.compilers(*named)])
        return max([float(os.environ[CONFIGURED_AT]), *times]) < made.ended
