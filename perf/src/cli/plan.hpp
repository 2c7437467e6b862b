// One case of a manifest, with its expressions worked out. The driver's `plans` module writes it
// for the runner of the same build, so it is not a stored format.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "clperf/element_type.hpp"

namespace clperf {

struct planned_buffer {
  std::string name;
  element_type type;
  std::size_t scalars;
  std::size_t lanes;  ///< Of a vector type. With 3, every fourth scalar is padding.
  /// Files of raw data, or empty. Expected floating-point values are doubles.
  std::string initial;
  std::string expected;
  bool restored;
  double rtol;
  double atol;
};

struct planned_argument {
  std::string name;
  std::string kind;  ///< "buffer", "scalar" or "local"
  std::string type;
  std::vector<std::uint8_t> value;
  std::size_t local_bytes;
};

struct planned_step {
  std::string kernel;
  std::vector<std::size_t> global;
  std::vector<std::size_t> local;
  bool lists_arguments;
  std::vector<planned_argument> arguments;
};

struct plan {
  std::string name;
  element_type type;
  std::vector<std::pair<std::string, std::string>> parameters;
  std::string source_name;
  std::string source;
  std::string options;
  std::vector<planned_buffer> buffers;
  std::vector<planned_step> steps;
  std::uint64_t bytes;
  std::uint64_t items;
  bool needs_fp64;
  bool verify;
};

/// Throws `usage_error`.
plan load_plan(const std::string& path);

}  // namespace clperf
