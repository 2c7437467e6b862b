#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "clperf/kernel.hpp"

namespace clperf {

/// The files of the kernel folder by relative path. CMake generates this for each executable.
const std::map<std::string, std::string_view>& embedded_files();

/// Those that the harness needs itself.
const std::map<std::string, std::string_view>& harness_files();

/// -DNAME=VALUE for each.
std::string as_options(const defines& macros);

/// Kernel sources and tuning files: from `folder` where it has them, otherwise embedded.
class kernel_files {
 public:
  explicit kernel_files(std::string folder) : folder_(std::move(folder)) {}

  [[nodiscard]] std::optional<std::string> read(const std::string& name) const;
  [[nodiscard]] std::string require(const std::string& name) const;
  /// The file with each `#include "..."` expanded once, and line numbers kept for the build log.
  [[nodiscard]] std::string source(const std::string& name) const;

 private:
  std::string expand(const std::string& name, std::set<std::string>& seen) const;

  std::string folder_;
};

}  // namespace clperf
