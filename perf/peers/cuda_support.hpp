#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace clperf::peers {

inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("CUDA failed: ") + cudaGetErrorString(status));
  }
}

/// Reads `bytes` of device memory on the default stream, to evict the cache.
void read_through_cache(void* address, std::size_t bytes);

/// Keeps the default stream busy until the pinned word `held` is 0, or for a millisecond or so.
void occupy_stream(const volatile int* held);

}  // namespace clperf::peers
