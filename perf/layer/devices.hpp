#pragma once

#include "driver.hpp"

namespace clperf::layer {

/// Among all the devices of its platform, which tells two cards of one name apart.
std::size_t position_of(cl_device_id device);

}  // namespace clperf::layer
