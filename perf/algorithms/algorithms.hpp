// The host side of the `tuned` variants. Each function builds its kernels, allocates its scratch
// memory, and returns the work that enqueues one run.
#pragma once

#include <cstddef>
#include <optional>

#include "clperf/state.hpp"

namespace clperf {

/// `series` is the sum of x^i over i < series_terms: 32 operations for each byte of float moved.
enum class unary_function { square, series };
inline constexpr int series_terms = 128;

enum class reduction { sum, min, max };
enum class scan_kind { inclusive, exclusive };

// Every variant of a workload, the peers' included, has one of these types.
using copy_function = work(state& state, const any_buffer& from, const any_buffer& to);
using saxpy_function = work(state& state, double alpha, const any_buffer& x, const any_buffer& y);
using transform_function = work(state& state, unary_function function, const any_buffer& x,
                                const any_buffer& y);
/// Work on the first `count` elements.
using counted_work = std::function<void(std::size_t count)>;
using reduce_function = counted_work(state& state, reduction op, const any_buffer& x,
                                     const any_buffer& result);
using scan_function = work(state& state, scan_kind kind, const any_buffer& x, const any_buffer& y);
/// Sorts in place and stably. `values` is empty, or holds a uint for each key.
using sort_function = work(state& state, const any_buffer& keys, const any_buffer& values);

namespace tuned {

copy_function copy;
saxpy_function saxpy;
transform_function transform;
reduce_function reduce;
/// By `generic_reduce`.
reduce_function generic;
scan_function scan;
sort_function sort;

counted_work dot(state& state, const any_buffer& x, const any_buffer& y, const any_buffer& result);
/// Kernel `name` of array.cl: y = x op other, y = x op scalar, and y = sin x.
work array_op(state& state, const std::string& name, const any_buffer& x, const any_buffer& other,
              const any_buffer& y);
work array_op(state& state, const std::string& name, const any_buffer& x, float scalar,
              const any_buffer& y);
work sine(state& state, const any_buffer& x, const any_buffer& y);
/// Element i of `y` is word i % 4 of `philox(i / 4, key)`, as a float in [0, 1).
work uniform_random(state& state, std::uint64_t key, const any_buffer& y);

/// Lets tests reach, at small sizes, what otherwise takes a stalled device or 2^30 keys.
struct schedule {
  /// Starts the last tile first, and does not wait for predecessors.
  bool reversed = false;
  /// Gives each work-item of the sort its own counters, so that its atomics are always in order.
  bool lone_lanes = false;
  /// Whether a GPU sorts by merging, and not by digits. By default the input's size decides.
  std::optional<bool> merges{};
  /// The most keys in one launch of a sort pass: what a status word can count.
  std::size_t portion = (std::size_t{1} << 30U) - 1;
};

work scheduled_scan(state& state, scan_kind kind, const any_buffer& x, const any_buffer& y,
                    schedule order);
work scheduled_sort(state& state, const any_buffer& keys, const any_buffer& values, schedule order);

}  // namespace tuned
}  // namespace clperf
