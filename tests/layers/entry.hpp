#pragma once

#include <CL/cl_layer.h>

/// Each layer defines this. `below` is the driver, or the next layer.
__attribute__((visibility("hidden"))) cl_icd_dispatch calls_over(const cl_icd_dispatch* below);
