#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "clperf/backend.hpp"
#include "clperf/element_type.hpp"
#include "clperf/state.hpp"

namespace clperf {

/// One way of doing a workload's job.
struct variant {
  std::string name;
  backend_factory runs_on = opencl_backend;
  /// Whether `ctest -L perf` and a bare `perf.py check` include it.
  bool gated = true;
  /// The library that this build lacks for it; empty if it can run.
  std::string missing{};
  /// The only values that it takes, by parameter name or "type". Other cases are skipped.
  std::map<std::string, std::vector<std::string>> limits{};

  [[nodiscard]] variant only(const std::string& setting, std::vector<std::string> values) const {
    variant limited = *this;
    limited.limits[setting] = std::move(values);
    return limited;
  }
};

/// Variants, each with the function that prepares its work.
template <typename Prepare>
using variant_table = std::vector<std::pair<variant, Prepare*>>;

/// Calls the function of the case's variant.
template <typename Prepare, typename... Arguments>
auto prepare(const variant_table<Prepare>& table, state& state, const Arguments&... arguments) {
  for (const auto& [listed, function] : table) {
    if (listed.name == state.variant()) {
      return function(state, arguments...);
    }
  }
  throw std::logic_error("variant " + state.variant() + " is not in the table");
}

template <typename Prepare>
std::vector<variant> variants_of(const variant_table<Prepare>& table) {
  std::vector<variant> variants;
  variants.reserve(table.size());
  for (const auto& row : table) {
    variants.push_back(row.first);
  }
  return variants;
}

/// The workload's function for one element type.
struct typed_body {
  element_type type;
  std::function<void(state&)> body;
};

/// An axis of a workload's cases, which --set chooses from. The first value is the default.
struct parameter {
  enum class form { choice, number, file };

  std::string name;
  std::vector<std::string> values;
  /// A `number` takes any whole number from `least` to `most`, and a `file` any path.
  form takes = form::choice;
  std::uint64_t least = 0;
  std::uint64_t most = 0;
  /// Whether a case's name leaves out the default, so that adding the parameter renames no case.
  bool implied = false;
  /// The only variant that has it; empty for all.
  std::string variant{};

  static parameter number(std::string name, std::uint64_t fallback, std::uint64_t least,
                          std::uint64_t most);
  /// "false" unless it is set to "true". It is implied.
  static parameter flag(std::string name);
  [[nodiscard]] parameter unless_default() const;
  [[nodiscard]] parameter only_for(std::string variant_name) const;
};

/// A case's parameters, by name.
using settings = std::map<std::string, std::string>;

/// Sizes for one class of device. Host variants use the CPU's.
struct size_plan {
  /// What the gate checks. The last is also the default size.
  std::vector<std::size_t> gate;
  /// A sweep doubles from `sweep_start` up to this.
  std::size_t sweep_end;
  std::size_t sweep_start = 1024;
};

/// In each list, the first entry is the default.
struct workload {
  std::string name;
  std::string summary{};
  std::vector<typed_body> types{};
  std::vector<variant> variants{{"tuned"}};
  std::vector<parameter> parameters{};
  /// Further cases for the gate, such as "type=double" or "variant=a/op=min", at the default size.
  std::vector<std::string> also_gate{};
  /// About how many buffers of `size` elements a case holds, to turn down what cannot fit.
  double buffers = 1;
  /// A number parameter that multiplies `buffers`, if there is one.
  std::string buffers_times{};
  size_plan cpu_sizes{{1U << 16U, 1U << 20U}, 1U << 24U};
  size_plan gpu_sizes{{1U << 24U, 1U << 26U}, 1U << 28U};
  /// A promise that no work overlaps on several queues. NVIDIA's driver then starts twice as fast.
  bool one_queue = false;
  /// Called before OpenCL is loaded, which is when drivers read their environment.
  std::function<void(const settings&)> before_driver{};
  /// A promise that a case leaves nothing behind, as in a static variable, that another would use.
  /// The gate then has a process serve several cases, and so loads the driver less often.
  bool shares_process = false;
};

/// Does what the command line asks, and returns the exit code.
int run(const workload& description, int argc, const char* const* argv);

}  // namespace clperf
