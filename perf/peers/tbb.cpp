// oneTBB's parallel algorithms.
#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>
#include <tbb/parallel_scan.h>
#include <tbb/parallel_sort.h>

#include <cstdint>
#include <cstring>
#include <functional>

#include "host_loops.hpp"
#include "peers.hpp"

namespace clperf::peers {
namespace {

using range = ::tbb::blocked_range<std::size_t>;

range whole(std::size_t count) {
  constexpr std::size_t grain = std::size_t{1} << 14U;
  return {0, count, grain};
}

}  // namespace

work tbb_copy(state& /*state*/, const any_buffer& from, const any_buffer& to) {
  return [=] {
    ::tbb::parallel_for(whole(from.bytes()), [&](const range& part) {
      std::memcpy(to.data<char>() + part.begin(), from.data<char>() + part.begin(), part.size());
    });
  };
}

work tbb_saxpy(state& /*state*/, double alpha, const any_buffer& x, const any_buffer& y) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) -> work {
    return [=] {
      ::tbb::parallel_for(whole(x.size()), [&](const range& part) {
        saxpy_range(static_cast<T>(alpha), x.data<T>() + part.begin(), y.data<T>() + part.begin(),
                    part.size());
      });
    };
  });
}

counted_work tbb_reduce(state& /*state*/, reduction op, const any_buffer& x,
                        const any_buffer& result) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) {
    return with_operation<T>(op, [&](T identity, auto combine) -> counted_work {
      return [=](std::size_t n) {
        const auto reduce_part = [&](const range& part, T so_far) {
          return combine(so_far,
                         reduce_range(x.data<T>() + part.begin(), part.size(), identity, combine));
        };
        *result.data<T>() = ::tbb::parallel_reduce(whole(n), identity, reduce_part, combine);
      };
    });
  });
}

work tbb_scan(state& /*state*/, scan_kind kind, const any_buffer& x, const any_buffer& y) {
  return with_type<std::uint32_t, float, double>(x.type(), [&]<typename T>(T) -> work {
    return [=] {
      const auto scan_part = [&](const range& part, T before, bool is_final) -> T {
        const T* from = x.data<T>() + part.begin();
        return is_final ? scan_range(kind, from, y.data<T>() + part.begin(), part.size(), before)
                        : before + sum_range(from, part.size());
      };
      ::tbb::parallel_scan(whole(x.size()), T{0}, scan_part, std::plus<T>());
    };
  });
}

work tbb_sort(state& /*state*/, const any_buffer& keys, const any_buffer& /*values*/) {
  return with_type<std::uint32_t, float, std::uint64_t>(keys.type(), [&]<typename T>(T) -> work {
    return [=] { ::tbb::parallel_sort(keys.data<T>(), keys.data<T>() + keys.size()); };
  });
}

}  // namespace clperf::peers
