#include "scripts.hpp"

#include <unistd.h>

#include <cstring>
#include <fstream>

namespace clperf::trace {

std::vector<std::string> interpreter_of(const std::string& file) {
  constexpr std::size_t longest_line = 255;
  constexpr const char* blank = " \t";
  std::string line(longest_line, '\0');
  std::ifstream(file).read(line.data(), longest_line);
  line = line.substr(0, line.find_first_of(std::string("\n\0", 2)));
  line.resize(line.find_last_not_of(blank) + 1);
  const std::size_t start = line.find_first_not_of(blank, 2);
  if (!line.starts_with("#!") || start == std::string::npos || access(file.c_str(), X_OK) != 0) {
    return {};
  }
  const std::size_t end = line.find_first_of(blank, start);
  if (end == std::string::npos) {
    return {line.substr(start)};
  }
  return {line.substr(start, end - start), line.substr(line.find_first_not_of(blank, end))};
}

std::vector<std::uint64_t> arguments_of(const stopped_call& call, std::uint64_t address) {
  std::vector<std::uint64_t> words;
  for (;; address += sizeof(address)) {
    std::uint64_t word = 0;
    const std::string bytes = call.bytes_at(address, sizeof(word));
    std::memcpy(&word, bytes.data(), bytes.size());
    if (word == 0) {
      return {words.begin() + (words.empty() ? 0 : 1), words.end()};
    }
    words.push_back(word);
  }
}

}  // namespace clperf::trace
