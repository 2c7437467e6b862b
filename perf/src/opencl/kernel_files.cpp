#include "opencl/kernel_files.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <sstream>

#include "clperf/errors.hpp"
#include "clperf/files.hpp"
#include "support/text.hpp"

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

std::string as_options(const defines& macros) {
  std::string options;
  for (const auto& [name, value] : macros) {
    options += fmt::format(" -D{}={}", name, value);
  }
  return options;
}

std::optional<std::string> kernel_files::read(const std::string& name) const {
  const auto path = std::filesystem::path(folder_) / name;
  if (!folder_.empty() && std::filesystem::exists(path)) {
    return read_text_file(path);
  }
  for (const auto* files : {&embedded_files(), &harness_files()}) {
    if (const auto found = files->find(name); found != files->end()) {
      return std::string(found->second);
    }
  }
  return std::nullopt;
}

std::string kernel_files::require(const std::string& name) const {
  if (auto text = read(name)) {
    return std::move(*text);
  }
  throw std::runtime_error(fmt::format("file {} is neither embedded nor in --kernel-dir", name));
}

std::string kernel_files::source(const std::string& name) const {
  std::set<std::string> seen;
  return expand(name, seen);
}

std::string kernel_files::expand(const std::string& name, std::set<std::string>& seen) const {
  if (!seen.insert(name).second) {
    return {};
  }
  std::string result = fmt::format("#line 1 \"{}\"\n", name);
  std::istringstream lines(require(name));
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
