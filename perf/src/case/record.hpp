#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "clperf/element_type.hpp"
#include "clperf/perf_timer.hpp"

namespace clperf {

/// The values are the exit codes.
enum class outcome { ok = 0, wrong = 3, broken = 4, skipped = 77 };

const char* name_of(outcome value);

struct tuning_record {
  std::string entry;
  std::string source;  ///< The file that held the entry, or "default".
  std::map<std::string, std::size_t> values;
  std::map<std::string, std::vector<std::size_t>> candidates;
  std::vector<std::string> files;  ///< Where the entry was looked for, most specific first.
};

/// An output that is to match the reference's.
struct output_record {
  std::string name;
  std::string form;  ///< Outputs of one form can be compared.
  bool exact;
  std::string blank;                 ///< Why it checks nothing, if it does not.
  std::vector<std::size_t> picture;  ///< For an image: its height, width and channels.
  element_type scalar;
  bool compared = false;
  bool constant = false;         ///< Whether all that was written to it is one value.
  bool may_be_rounding = false;  ///< Whether it differs from the reference, but only by little.
};

/// The scalars of a run's outputs, those that it changed, and which of those are NaN or infinite.
struct output_census {
  std::uint64_t scalars = 0;
  std::uint64_t written = 0;
  std::uint64_t not_finite = 0;
};

/// What became of one case. Times are reported only if the outcome is `ok`.
struct record {
  std::string workload;
  std::string variant;
  std::string type;
  std::size_t size = 0;
  /// Those that the case's name shows.
  std::vector<std::pair<std::string, std::string>> parameters;

  clperf::outcome outcome = outcome::broken;
  std::string message;
  std::vector<std::string> warnings;
  std::vector<nanoseconds> samples;
  std::vector<nanoseconds> batch_means;
  std::vector<nanoseconds> device_samples;
  std::vector<std::size_t> sample_sizes;  ///< Empty unless each trial had a size of its own.
  bool verified = true;
  bool checked_by_reference = false;
  std::vector<output_record> outputs;
  /// The share of each buffer that a run writes, by name; empty unless the work was proven.
  std::optional<std::map<std::string, double>> written;
  bool blanked = false;                 ///< Whether the inputs were zeroed on request.
  std::optional<output_census> census;  ///< Of an untimed run on other inputs.
  bool drew_floats = false;
  bool drew_integers = false;
  nanoseconds build_time = 0;
  nanoseconds verify_time = 0;

  std::uint64_t bytes = 0;
  std::uint64_t items = 0;
  std::uint64_t buffer_bytes = 0;
  std::uint64_t scratch_bytes = 0;
  std::uint64_t seed = 0;
  std::size_t batch = 1;
  std::size_t threads = 0;
  std::vector<int> cpus;
  bool cold = false;
  bool held = false;
  std::string path;
  tuning_record tuning;

  /// workload/variant/type/size, then /name=value for each parameter.
  [[nodiscard]] std::string case_name() const;
};

}  // namespace clperf
