#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "clperf/workload.hpp"

namespace clperf {

/// How a case is to show that its timed runs did the work; see `work_proof`.
enum class proof_request { full, none, blank_inputs };

/// One untimed run of the case on other inputs.
struct variation {
  std::size_t size = 0;
  value_choice choice;
  /// Fills the guard zones with other values, which shows work that reads them.
  bool other_guards = false;
  /// Its inputs lie on the jumps of the answer by design.
  bool has_ties = false;
  /// As in `options`.
  std::string leave_outputs;
  std::string expected_outputs;
};

/// A command line, checked against the workload, with its defaults filled in.
struct options {
  std::size_t size = 0;  ///< 0 stands for the default size on the chosen device.
  std::size_t trials = 0;
  std::size_t batch = 1;
  std::size_t threads = 0;  ///< 0 leaves threads and their placement alone.
  double budget_seconds = 1;
  std::uint64_t seed = 1;
  const clperf::variant* variant = nullptr;
  const typed_body* type = nullptr;
  settings parameters;
  std::map<std::string, std::size_t> tune;
  std::optional<kernel_path> path;
  proof_request proof = proof_request::full;
  std::string device;
  std::string kernel_dir;
  std::string json_file;
  std::string samples_file;
  std::string dump_folder;
  /// Folders of outputs that are to match a reference's, each in a file named by its number.
  std::string leave_outputs;
  std::string expected_outputs;
  std::string known_outputs;  ///< The file of that class.
  /// They take the place of the trials, and each has a result of its own.
  std::vector<variation> variations;
  std::optional<variation> varied;  ///< The one that is running.
  std::uint64_t fresh_seed = 0;     ///< Unless 0, each trial has inputs of its own.
  bool sanitize = false;
  bool cold = false;
  bool hold = false;
  bool serve = false;
  bool tells_outlook = false;  ///< Whether it says more than `ready`, and then `measured` too.
  std::size_t place = 0;       ///< Of the processors for untimed runs; see `pinning`.
  std::size_t trial_place = 0;
  bool list = false;
  bool list_devices = false;
};

/// Empty after printing --help. Throws `usage_error`.
std::optional<options> parse_options(const workload& description, int argc,
                                     const char* const* argv);

}  // namespace clperf
