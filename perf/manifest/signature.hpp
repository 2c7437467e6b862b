#pragma once

#include "cli/plan.hpp"
#include "clperf/device.hpp"
#include "clperf/kernel.hpp"

namespace clperf {

/// Throws a `usage_error` that names the first argument which the kernel does not take.
void check_signature(const planned_step& step, const std::vector<kernel_parameter>& declared);

/// Writes a line for each kernel, and one for each of its parameters, with tabs between the fields:
///   kernel NAME LOCAL-BYTES LARGEST-GROUP REQUIRED-X REQUIRED-Y REQUIRED-Z
///   parameter NAME TYPE SPACE const|read|write|any
void write_signatures(program& built, const device_info& device, const std::string& path);

}  // namespace clperf
