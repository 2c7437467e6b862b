// What the calls of CUB share. Temporary storage is allocated outside the timing, and no call waits
// for the device.
#pragma once

#include <limits>

#include "cuda_support.hpp"
#include "peers.hpp"

namespace clperf::peers {

// CUB chooses its kernels by the count's type. Only the sort of 32-bit keys gains by a wider one.
inline int count_of(const any_buffer& buffer) {
  if (buffer.size() > std::numeric_limits<int>::max()) {
    throw unsupported("the cub variant takes at most 2^31 - 1 elements");
  }
  return static_cast<int>(buffer.size());
}

// `call(storage, bytes)` follows CUB's convention: with null storage it only sets `bytes`.
template <typename Call>
work with_storage(state& state, Call call) {
  std::size_t bytes = 0;
  check_cuda(call(nullptr, bytes));
  const any_buffer storage = state.scratch(type_of<std::uint8_t>, bytes);
  return [=]() mutable { check_cuda(call(storage.handle(), bytes)); };
}

}  // namespace clperf::peers
