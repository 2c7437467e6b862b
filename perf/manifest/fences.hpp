// Shows how far a kernel on a CPU device reaches outside its buffers, for `init` to size them.
#pragma once

#include <string>

#include "cli/plan.hpp"
#include "clperf/state.hpp"

namespace clperf {

/// A buffer amid addresses that fault when they are touched. The kernel may go on after a fault.
/// `report` is a file of two 64-bit integers for each buffer, which get the bytes that were reached
/// before its start and past its end; `number` says which two.
any_buffer fenced(state& state, const planned_buffer& planned, const std::string& report,
                  std::size_t number);

/// Call it just before the first launch. From the moment that a kernel touches a fenced buffer, the
/// process has a few seconds left, so the time for compiling does not count.
void arm_fences();

}  // namespace clperf
