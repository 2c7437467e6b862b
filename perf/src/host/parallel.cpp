#include "clperf/parallel.hpp"

#include <algorithm>
#include <exception>
#include <thread>
#include <vector>

#include "host/cgroups.hpp"

namespace clperf {

std::size_t most_ranges() {
  static const std::size_t cores = usable_cores();
  return cores;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body) {
  // Starting a thread costs about as much as this many elements.
  constexpr std::size_t smallest_range = std::size_t{1} << 17U;
  const std::size_t ranges = std::clamp<std::size_t>(count / smallest_range, 1, most_ranges());

  std::vector<std::exception_ptr> failures(ranges);
  const auto run_range = [&](std::size_t range) {
    try {
      body(count / ranges * range, range + 1 == ranges ? count : count / ranges * (range + 1));
    } catch (...) {
      failures[range] = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (std::size_t range = 1; range < ranges; ++range) {
      threads.emplace_back(run_range, range);
    }
    run_range(0);
  }
  for (const auto& failure : failures) {
    if (failure) {
      std::rethrow_exception(failure);
    }
  }
}

}  // namespace clperf
