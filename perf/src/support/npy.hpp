#pragma once

#include <string>

#include "clperf/buffer.hpp"

namespace clperf {

/// Writes the buffer as a one-dimensional NumPy array. Throws `usage_error`.
void write_npy(const any_buffer& buffer, const std::string& path);

}  // namespace clperf
