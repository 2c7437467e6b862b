#pragma once

#include <functional>

#include "arguments.hpp"

namespace clperf::layer {

/// Whether this is the launch that clperf asked for.
bool is_captured(const launch& call);

/// Whether clperf asked for a sample of all launches instead; see survey.hpp.
bool captures_all();

/// Tells of the launch, with `more`, and saves its memory as it is before, under names that begin
/// with `prefix`. The queue has finished when it returns, if it may be waited for.
void capture_inputs(const launch& call, const kernel_arguments& given, json more,
                    const std::string& prefix);

/// Saves the launch's arguments, and its memory before and after `submit` has enqueued it.
cl_int capture(const launch& call, const std::function<cl_int()>& submit);

}  // namespace clperf::layer
