#pragma once

#include <string>

#include "opencl/opencl.hpp"

namespace clperf {

struct guarded_buffer {
  std::shared_ptr<memory> inside;
  /// Throws `wrong_result` if anything has written next to `inside`.
  work check;
};

/// A read of a guard zone that leaves no NaN still shows by a change to other contents.
enum class guard_contents { usual, arbitrary, high, low };

guarded_buffer allocate_guarded(opencl& device, const std::string& name, element_type type,
                                std::size_t count, guard_contents contents);

}  // namespace clperf
