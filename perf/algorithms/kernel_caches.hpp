#pragma once

#include <cstdlib>

namespace clperf {

/// For timing builds: programs that are never built again would only fill the drivers' caches.
/// Call it before the first OpenCL call.
inline void turn_off_kernel_caches() {
  setenv("POCL_KERNEL_CACHE", "0", 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
  setenv("NEO_CACHE_PERSISTENT", "0", 1);
  setenv("AMD_COMGR_CACHE", "0", 1);
}

}  // namespace clperf
