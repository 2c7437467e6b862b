#pragma once

#include <CL/cl.h>

#include <array>
#include <cstddef>

#include "clperf/element_type.hpp"

namespace clperf {

struct image_format {
  cl_mem_object_type kind = CL_MEM_OBJECT_IMAGE2D;
  cl_channel_order order = CL_RGBA;
  cl_channel_type channel = CL_FLOAT;
  /// The width first, as `clEnqueueReadImage` takes it. An array's length follows the extents.
  std::array<std::size_t, 3> region{1, 1, 1};
  /// How the host sees a pixel: `lanes` of `scalar`.
  element_type scalar = type_of<float>;
  std::size_t lanes = 4;

  [[nodiscard]] std::size_t scalars() const { return region[0] * region[1] * region[2] * lanes; }
};

}  // namespace clperf
