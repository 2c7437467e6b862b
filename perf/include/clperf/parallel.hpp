#pragma once

#include <cstddef>
#include <functional>

namespace clperf {

/// Calls `body(begin, end)` on disjoint ranges that cover [0, count), on all host threads.
/// If several calls throw, the exception of the lowest range is the one passed on.
void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body);

}  // namespace clperf
