#pragma once

#include <functional>

#include "programs.hpp"

namespace clperf::layer {

inline bool wants_digests = false;

/// Tells what the launch's memory holds, before and after `submit` has enqueued it.
cl_int with_digests(const launch& call, const std::function<cl_int()>& submit);

}  // namespace clperf::layer
