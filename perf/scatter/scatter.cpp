// libclperf_scatter.so, which the driver preloads into every process that it times. That reaches
// programs which are not on the harness, and references that an earlier version built.
#include "host/heap_scatter.hpp"

namespace {

[[gnu::constructor]] void scatter_at_start() { clperf::scatter_heap(); }

}  // namespace
