#include "opencl/build_log.hpp"

#include <fmt/core.h>

#include <charconv>
#include <sstream>
#include <string_view>
#include <vector>

namespace clperf {
namespace {

constexpr std::string_view whole_source = "<kernel>";

// "file:line" for each line of the source.
std::vector<std::string> places_in(const std::string& source) {
  constexpr std::string_view directive = "#line ";
  std::vector<std::string> places;
  std::string file(whole_source);
  std::size_t number = 1;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    places.push_back(fmt::format("{}:{}", file, number++));
    if (line.starts_with(directive)) {
      std::from_chars(line.data() + directive.size(), line.data() + line.size(), number);
      if (const std::size_t open = line.find('"'), close = line.rfind('"'); open < close) {
        file = line.substr(open + 1, close - open - 1);
      }
    }
  }
  return places;
}

}  // namespace

std::string with_source_places(const std::string& log, const std::string& source) {
  const auto places = places_in(source);
  const std::string marker = fmt::format("{}:", whole_source);
  std::string result;
  std::size_t copied = 0;
  for (auto at = log.find(marker); at != std::string::npos; at = log.find(marker, at + 1)) {
    std::size_t line = 0;
    const char* end =
        std::from_chars(log.data() + at + marker.size(), log.data() + log.size(), line).ptr;
    if (line >= 1 && line <= places.size()) {
      result += log.substr(copied, at - copied) + places[line - 1];
      copied = end - log.data();
    }
  }
  return result + log.substr(copied);
}

}  // namespace clperf
