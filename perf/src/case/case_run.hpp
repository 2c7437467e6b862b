#pragma once

#include <cstdio>
#include <memory>
#include <vector>

#include "case/known_outputs.hpp"
#include "case/record.hpp"
#include "case/work_proof.hpp"
#include "cli/options.hpp"
#include "clperf/workload.hpp"
#include "opencl/opencl.hpp"

namespace clperf {

/// What the variations of a case share, since each takes far less time than making these.
struct shared_setup {
  std::unique_ptr<clperf::backend> backend;
  std::map<std::string, std::shared_ptr<program>> programs;  ///< By options and source.
};

struct renewal {
  any_buffer input;
  std::function<void(std::uint64_t seed)> fill;
};

/// Everything behind a `state` while one case runs.
struct case_run {
  const options& chosen;
  const device_info& device;
  record& result;
  std::FILE* replies;  ///< Null unless serving.
  kernel_path path;
  const std::unique_ptr<clperf::backend>& backend;
  std::map<std::string, std::shared_ptr<program>>& programs;

  std::uint64_t capacity = 0;
  std::uint64_t seeds_drawn = 0;
  tuning_record stored_tuning{};
  work_proof proof{};
  known_outputs known{};
  std::vector<work> resets{};
  std::vector<work> guard_checks{};
  std::map<std::string, int> dumped{};
  std::vector<renewal> renewals{};
  std::size_t trial_size = 0;  ///< 0 stands for the case's size.
  bool on_host_clock = false;
  std::size_t runs = 0;
  nanoseconds building_in_run = 0;  ///< What the latest run has spent in `state::build`.
  trial_plan plan{};
  nanoseconds measured_at = 0;  ///< 0 until `measure` has returned.
  bool verified = false;
  bool verified_on_host = false;
  std::map<const memory*, any_buffer> originals{};  ///< Of the buffers that are restored.
  /// How the first output differs from the reference's. It waits until all have been looked at.
  std::string mismatch{};

  /// Throws std::logic_error if the variant runs elsewhere.
  [[nodiscard]] clperf::opencl& opencl() const;
};

/// The record of a case that has not run, with the size settled for the device.
record describe_case(const workload& description, const options& chosen, const device_info& device);

/// Runs and verifies the case. Only `usage_error` escapes; other failures become the outcome.
record run_case(const workload& description, const options& chosen, const device_info& device,
                std::FILE* replies = nullptr, shared_setup* shared = nullptr);

}  // namespace clperf
