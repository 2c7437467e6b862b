#pragma once

#include <boost/compute/command_queue.hpp>
#include <string>

namespace clperf {

/// Runs a kernel for so long that the cost of its launch cannot hide a bad clock. Returns how the
/// queue's events disagree with the host's clock about it, or nothing if they agree.
std::string probe_clock(boost::compute::command_queue& queue);

}  // namespace clperf
