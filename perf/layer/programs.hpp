#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "driver.hpp"
#include "json.hpp"

namespace clperf::layer {

/// What one call of the compiler was given.
struct unit {
  std::string source, options;
  std::vector<json> headers;
};

/// What a program was made from. A linked one has several units, and one from a binary has none.
struct origin {
  std::vector<unit> units;
  std::string options;  ///< Of its build or link.
  bool whole = true;    ///< False if a binary went into it.
  std::size_t hash = 0;
  bool reloaded = false;  ///< From a binary that this process had made itself.

  [[nodiscard]] json described() const;
};

struct launch {
  cl_command_queue queue;
  cl_kernel kernel;
  std::span<const std::size_t> offset, global, local;  ///< Empty where the program gave none.
  std::span<const cl_event> after;
};

struct kernel_facts {
  std::string name;
  std::shared_ptr<const origin> made_from;
};

kernel_facts facts_of(cl_kernel kernel);

/// The row that counts this kernel in this geometry.
std::uint64_t row_of(const launch& call);

/// Options that every compilation gets besides the program's own.
void add_build_options(const std::string& options);

}  // namespace clperf::layer
