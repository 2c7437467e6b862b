#pragma once

#include <functional>

#include "programs.hpp"

namespace clperf::layer {

/// Whether this is the launch that clperf asked for.
bool is_captured(const launch& call);

/// Saves the launch's arguments, and its memory before and after `submit` has enqueued it.
cl_int capture(const launch& call, const std::function<cl_int()>& submit);

}  // namespace clperf::layer
