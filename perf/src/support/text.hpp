#pragma once

#include <string>
#include <vector>

namespace clperf {

/// ASCII only, whatever the locale.
std::string lower_case(std::string text);
std::string trimmed(const std::string& text);
/// Lower-case letters and digits with single hyphens between: safe as a file name.
std::string slug(const std::string& text);
std::string join(const std::vector<std::string>& parts, const std::string& separator = ", ");

}  // namespace clperf
