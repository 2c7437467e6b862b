// A planned buffer's data, on its way to the device and back.
#pragma once

#include "cli/plan.hpp"
#include "clperf/buffer.hpp"

namespace clperf {

void load_contents(const std::string& path, const any_buffer& buffer);

/// These throw `wrong_result` at the first bad element.
void check_output(const planned_buffer& planned, const any_buffer& buffer);
void check_unchanged(const planned_buffer& planned, const any_buffer& buffer);

}  // namespace clperf
