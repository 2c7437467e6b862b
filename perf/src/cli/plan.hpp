// One case of a manifest, with its expressions worked out. Python's `plans` module writes it
// for the runner of the same build, so it is not a stored format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "clperf/image.hpp"
#include "clperf/reference_output.hpp"

namespace clperf {

/// A buffer or an image.
struct planned_buffer {
  std::string name;
  element_type type;  ///< Bytes, for structs.
  std::size_t scalars;
  std::size_t element_bytes;
  std::vector<output_field> fields;
  std::optional<image_format> image;
  std::vector<std::size_t> picture;
  /// Files of raw data, or empty. Expected floating-point values are doubles.
  std::string initial;
  std::string expected;
  std::string if_wrong;  ///< A file that gets an image which is not as expected.
  bool restored;
  bool matches_reference;
  /// The buffer that has this one's role when the last swap is over.
  std::string ends_in;
  closeness allowed;
  std::vector<std::string> fresh;  ///< Other first contents, one for each trial.
};

struct planned_argument {
  std::string name;
  std::string kind;  ///< "buffer", "image", "sampler", "scalar" or "local"
  std::string type;
  /// The buffer or image to pass; empty for a null pointer.
  std::string buffer;
  /// A scalar's bytes; for a sampler, whether it is normalised, its addressing and its filter.
  std::vector<std::uint32_t> value;
  /// Of local memory, or of a sub-buffer that begins at `start`.
  std::size_t bytes;
  std::size_t start;
};

struct planned_step {
  std::string kernel;
  std::vector<std::size_t> global;
  std::vector<std::size_t> local;
  std::vector<std::size_t> offset;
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
  std::vector<planned_step> steps;  ///< Each different launch once.
  std::vector<std::size_t> order;   ///< Indices into `steps`.
  std::uint64_t bytes;
  std::uint64_t items;
  bool needs_fp64;
  bool verify;
  /// For `init`: files that get the kernels' signatures, and how far each buffer was overrun.
  std::string signatures;
  std::string overruns;
};

/// One, or one for each variation; only the first then has the source. Throws `usage_error`.
std::vector<plan> load_plans(const std::string& path);

}  // namespace clperf
