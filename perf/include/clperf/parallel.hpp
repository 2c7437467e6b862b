#pragma once

#include <cstddef>
#include <functional>
#include <mutex>

namespace clperf {

/// How many ranges `parallel_for` makes at most.
std::size_t most_ranges();

/// Calls `body(begin, end)` on disjoint ranges that cover [0, count), on all host threads.
/// If several calls throw, the exception of the lowest range is the one passed on.
void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body);

/// The sum of `term(i)` for i below `count`, added up in no fixed order.
template <typename Term>
auto parallel_sum(std::size_t count, const Term& term) {
  std::mutex lock;
  decltype(term(count)) total = 0;
  parallel_for(count, [&](std::size_t begin, std::size_t end) {
    decltype(total) sum = 0;
    for (std::size_t i = begin; i < end; ++i) {
      sum += term(i);
    }
    const std::scoped_lock held(lock);
    total += sum;
  });
  return total;
}

}  // namespace clperf
