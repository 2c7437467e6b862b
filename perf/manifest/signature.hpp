#pragma once

#include "cli/plan.hpp"
#include "clperf/kernel.hpp"

namespace clperf {

/// Throws a `usage_error` that names the first argument which the kernel does not take.
void check_signature(const planned_step& step, const std::vector<kernel_parameter>& declared);

}  // namespace clperf
