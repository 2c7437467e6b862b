// perf_bandwidth's `layout` variant: kernels/layout.cl, specialised by a description of the memory.
#pragma once

#include <vector>

#include "clperf/workload.hpp"

namespace clperf::layouts {

std::vector<parameter> parameters();

/// Measures and verifies the case. Its size is the scalars in each buffer.
void measure(state& state, element_type type);

}  // namespace clperf::layouts
