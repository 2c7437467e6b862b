#include "clperf/files.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "clperf/errors.hpp"

namespace clperf {

std::string read_text_file(const std::string& path) {
  constexpr std::uintmax_t most_mebibytes = 256;
  std::error_code failure;
  const std::uintmax_t bytes = std::filesystem::file_size(path, failure);
  if (failure) {
    throw usage_error(fmt::format("cannot read {}: {}", path, failure.message()));
  }
  if (bytes > most_mebibytes << 20U) {
    throw usage_error(fmt::format("{} is over the limit of {} MiB", path, most_mebibytes));
  }
  std::string text(bytes, '\0');
  if (!std::ifstream(path).read(text.data(), static_cast<std::streamsize>(bytes))) {
    throw usage_error(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

}  // namespace clperf
