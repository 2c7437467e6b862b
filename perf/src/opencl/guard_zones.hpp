#pragma once

#include <string>

#include "opencl/opencl.hpp"

namespace clperf {

struct guarded_buffer {
  std::shared_ptr<memory> inside;
  /// Throws `wrong_result` if anything has written next to `inside`.
  work check;
};

guarded_buffer allocate_guarded(opencl& device, const std::string& name, element_type type,
                                std::size_t count);

}  // namespace clperf
