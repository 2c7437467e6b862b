// The kernels that run before a CUDA peer's timed work.
#include "cuda_support.hpp"

namespace clperf::peers {
namespace {

__global__ void touch_sectors(unsigned* ballast) {
  if (ballast[(blockIdx.x * std::size_t{blockDim.x} + threadIdx.x) * 8] == 0) {
    ballast[0] = 1;
  }
}

__global__ void spin_while(const volatile int* held) {
  // About a millisecond: ample to enqueue any peer, and harmless if the peer waits for the device.
  constexpr long long most_cycles = 2'000'000;
  const long long began = clock64();
  while (*held != 0 && clock64() - began < most_cycles) {
  }
}

}  // namespace

void read_through_cache(void* address, std::size_t bytes) {
  constexpr unsigned threads = 256;
  touch_sectors<<<bytes / 32 / threads, threads>>>(static_cast<unsigned*>(address));
  check_cuda(cudaGetLastError());
}

void occupy_stream(const volatile int* held) {
  spin_while<<<1, 1>>>(held);
  check_cuda(cudaGetLastError());
}

}  // namespace clperf::peers
