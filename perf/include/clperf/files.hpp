#pragma once

#include <string>

namespace clperf {

/// The text without a byte order mark. Throws `usage_error` if it is unreadable or over 256 MiB.
std::string read_text_file(const std::string& path);

}  // namespace clperf
