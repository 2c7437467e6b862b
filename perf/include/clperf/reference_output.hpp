// An output with no formula. It has to match what the old code makes of the same inputs.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "clperf/buffer.hpp"

namespace clperf {

/// Allows an error of `absolute` + `relative` x |the old value|. By default integers must be equal,
/// and floating-point values get 32 roundings.
struct closeness {
  std::optional<double> relative{};
  std::optional<double> absolute{};
};

/// `lanes` scalars in a row, `offset` bytes into an element.
struct output_field {
  std::string name;  ///< Such as ".mass"; empty if the element is no struct.
  element_type type;
  std::size_t offset = 0;
  std::size_t lanes = 1;
};

struct reference_output {
  std::string name;
  any_buffer buffer;
  std::size_t element_bytes;
  /// What they leave out is padding, which may hold anything.
  std::vector<output_field> fields;
  closeness allowed{};
  /// For an image, its extents with the width last. Messages then give a pixel's place.
  std::vector<std::size_t> picture{};
  /// What it holds before a run, if that is not poison.
  any_buffer original{};
  /// Whether the work has no other input, so that one constant can be its whole answer.
  bool may_be_filled = false;
};

}  // namespace clperf
