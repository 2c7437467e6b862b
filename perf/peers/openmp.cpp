// OpenMP, with one contiguous range a thread.
#include <omp.h>

#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include "host_loops.hpp"
#include "peers.hpp"

namespace clperf::peers {
namespace {

// The processors that this thread may use now, so that pinning is respected.
int team_size() { return std::min(omp_get_max_threads(), omp_get_num_procs()); }

// Calls `body(part, first, count)` for each of `parts` ranges of [0, n).
template <typename Body>
void split(std::size_t n, int parts, const Body& body) {
#pragma omp parallel for num_threads(parts) schedule(static)
  for (int part = 0; part < parts; ++part) {
    const std::size_t first = n / parts * part;
    body(part, first, (part + 1 == parts ? n : first + n / parts) - first);
  }
}

template <typename T>
void scan(scan_kind kind, const T* x, T* y, std::size_t n) {
  const int threads = team_size();
  // With one range more than threads, the first is scanned while the middle ones are summed, and
  // the last needs no sum.
  const std::size_t step = n / (threads + 1);
  std::vector<T> sums(threads);
  split(step * threads, threads, [&](int part, std::size_t first, std::size_t count) {
    sums[part] = part == 0 ? scan_range(kind, x, y, count, T{0}) : sum_range(x + first, count);
  });
  std::inclusive_scan(sums.begin(), sums.end(), sums.begin());
  split(step * threads, threads, [&](int part, std::size_t first, std::size_t count) {
    first += step;
    scan_range(kind, x + first, y + first, part + 1 == threads ? n - first : count, sums[part]);
  });
}

}  // namespace

work openmp_copy(state& /*state*/, const any_buffer& from, const any_buffer& to) {
  return [=] {
    split(from.bytes(), team_size(), [&](int, std::size_t first, std::size_t count) {
      std::memcpy(to.data<std::byte>() + first, from.data<std::byte>() + first, count);
    });
  };
}

work openmp_saxpy(state& /*state*/, double alpha, const any_buffer& x, const any_buffer& y) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) -> work {
    return [=] {
      split(x.size(), team_size(), [&](int, std::size_t first, std::size_t count) {
        saxpy_range(static_cast<T>(alpha), x.data<T>() + first, y.data<T>() + first, count);
      });
    };
  });
}

work openmp_transform(state& /*state*/, unary_function function, const any_buffer& x,
                      const any_buffer& y) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) -> work {
    return [=] {
      split(x.size(), team_size(), [&](int, std::size_t first, std::size_t count) {
        transform_range(function, x.data<T>() + first, y.data<T>() + first, count);
      });
    };
  });
}

counted_work openmp_reduce(state& /*state*/, reduction op, const any_buffer& x,
                           const any_buffer& result) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) {
    return with_operation<T>(op, [&](T identity, auto combine) -> counted_work {
      return [=](std::size_t n) {
        const int threads = team_size();
        std::vector<T> partial(threads);
        split(n, threads, [&](int part, std::size_t first, std::size_t count) {
          partial[part] = reduce_range(x.data<T>() + first, count, identity, combine);
        });
        *result.data<T>() = std::accumulate(partial.begin(), partial.end(), identity, combine);
      };
    });
  });
}

work openmp_scan(state& /*state*/, scan_kind kind, const any_buffer& x, const any_buffer& y) {
  return with_type<std::uint32_t, float, double>(x.type(), [&]<typename T>(T) -> work {
    return [=] { scan(kind, x.data<T>(), y.data<T>(), x.size()); };
  });
}

}  // namespace clperf::peers
