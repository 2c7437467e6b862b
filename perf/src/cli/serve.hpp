// The --serve protocol, described in docs/formats.md.
#pragma once

#include <cstdio>
#include <iosfwd>
#include <string>

#include "clperf/perf_timer.hpp"

namespace clperf {

void send_line(std::FILE* replies, const std::string& line);

/// Runs trials on request until `end` or the end of input. Throws `usage_error` for a bad request.
void serve(perf_timer& timer, trial_plan& plan, std::istream& requests, std::FILE* replies);

/// Verifying loads the machine, so it waits for a line that says that no other process is timed.
void wait_to_verify(std::istream& requests, std::FILE* replies);

}  // namespace clperf
