#pragma once

#include "clperf/clperf.hpp"

namespace clperf {

/// Small, fixed work that shows whether the machine has slowed down. Baselines hold its times, so
/// its kernels and their sizes must never change.
workload control_workload();

}  // namespace clperf
