#pragma once

#include "rules.hpp"

namespace clperf::trace {

/// Has the kernel deny this process, and all that it starts, any writing outside the program's own
/// place, the shared paths and devices. So a fault of the tracer's destroys nothing either.
///
/// That takes Landlock, from Linux 5.19. Without it the filter of system calls stands alone.
void confine_writing(const rules& given);

}  // namespace clperf::trace
