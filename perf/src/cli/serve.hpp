// The --serve protocol, described in docs/formats.md.
#pragma once

#include <cstdio>
#include <iosfwd>
#include <string>

#include "clperf/perf_timer.hpp"

namespace clperf {

/// Keeps stdout for the protocol: whatever else writes there, such as a kernel's printf, goes to
/// stderr from now on. Also ends this process when its parent ends.
std::FILE* take_over_stdout();

void send_line(std::FILE* replies, const std::string& line);

/// Says `ready`, then runs trials on request until `end` or the end of input. It leaves the output
/// of a poisoned run to verify, and at least one sample. Throws `usage_error` for a bad request.
void serve(perf_timer& timer, trial_plan& plan, std::istream& requests, std::FILE* replies);

}  // namespace clperf
