#include "kernel_files.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "clperf/errors.hpp"
#include "text.hpp"

namespace clperf {
namespace {

std::optional<std::string> included_by(const std::string& line) {
  const std::string text = trimmed(line);
  const std::size_t open = text.find('"');
  const std::size_t close = text.find('"', open + 1);
  if (!text.starts_with("#include") || open == std::string::npos || close == std::string::npos) {
    return std::nullopt;
  }
  return text.substr(open + 1, close - open - 1);
}

}  // namespace

std::optional<std::string> kernel_files::read(const std::string& name) const {
  const auto path = std::filesystem::path(folder_) / name;
  if (!folder_.empty() && std::filesystem::exists(path)) {
    std::ifstream file(path);
    if (!file) {
      throw usage_error(fmt::format("cannot read {}", path.string()));
    }
    std::ostringstream text;
    text << file.rdbuf();
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    return text.str().substr(text.str().starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  }
  const auto embedded = embedded_files().find(name);
  return embedded == embedded_files().end() ? std::nullopt
                                            : std::optional(std::string(embedded->second));
}

std::string kernel_files::source(const std::string& name) const {
  std::set<std::string> seen;
  return expand(name, seen);
}

std::string kernel_files::expand(const std::string& name, std::set<std::string>& seen) const {
  if (!seen.insert(name).second) {
    return {};
  }
  const auto text = read(name);
  if (!text) {
    throw std::runtime_error(
        fmt::format("kernel file {} is neither embedded nor in --kernel-dir", name));
  }
  std::string result = fmt::format("#line 1 \"{}\"\n", name);
  std::istringstream lines(*text);
  std::size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (const auto included = included_by(line)) {
      result += expand(*included, seen) + fmt::format("#line {} \"{}\"\n", number + 1, name);
    } else {
      result += line + '\n';
    }
  }
  return result;
}

}  // namespace clperf
