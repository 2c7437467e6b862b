#pragma once

#include <cstddef>
#include <vector>

#include "clperf/buffer.hpp"

namespace clperf {

/// A few short stretches from all over a buffer: enough to see what a run does to it, at a cost
/// that does not grow with its size.
class buffer_sample {
 public:
  buffer_sample() = default;
  explicit buffer_sample(const any_buffer& buffer);

  void write_to(const any_buffer& buffer) const;
  /// The share of 32-bit words in which two samples of one buffer differ.
  [[nodiscard]] double difference(const buffer_sample& other) const;

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace clperf
