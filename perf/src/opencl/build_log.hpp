#pragma once

#include <string>

namespace clperf {

/// NVIDIA's compiler ignores #line, and counts the lines of the whole `source`, as "<kernel>:12:".
/// Returns `log` with each such place as the file and line that the directives give it.
std::string with_source_places(const std::string& log, const std::string& source);

}  // namespace clperf
