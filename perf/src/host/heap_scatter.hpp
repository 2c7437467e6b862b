#pragma once

#include <sys/auxv.h>
#include <time.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

namespace clperf {

/// Leaves blocks and holes of random sizes on the heap, so that later allocations land elsewhere
/// in each process.
///
/// The system places the heap at random, but in whole pages. Where data lies within a page or a
/// cache line can change a program's speed by several percent, and follows from things such as the
/// number of environment variables. Unless it varies, every process repeats the same bias
/// (Mytkowicz and others, 2009; Curtsinger and Berger, 2013).
///
/// It needs only the C library, since the preloaded scatter library runs it in other programs.
inline void scatter_heap() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  std::uint64_t state = getauxval(AT_RANDOM) ^ static_cast<std::uint64_t>(now.tv_nsec);
  const auto below = [&state](std::size_t limit) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::size_t>(state >> 33U) % limit;
  };
  // Sizes from 1 byte to 8 KiB, about as many in each power of two.
  constexpr std::size_t powers = 14;
  std::array<void* volatile, 256> blocks{};
  for (auto& block : blocks) {
    block = std::malloc(1 + below(std::size_t{1} << below(powers)));
  }
  for (const auto& block : blocks) {
    if (below(2) == 0) {
      std::free(block);
    }
  }
}

}  // namespace clperf
