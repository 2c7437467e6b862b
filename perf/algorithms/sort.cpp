#include <algorithm>

#include "sort_job.hpp"

namespace clperf::tuned {
namespace {

using std::uint32_t;
using std::uint64_t;

// A pass by digits takes about as long for few keys as for one tile in every compute unit.
bool merging_is_faster(const state& state, const sort_job& job) {
  constexpr std::size_t keys_a_unit_and_pass = 256;
  return job.keys.size() <= keys_a_unit_and_pass * state.device().compute_units * job.passes();
}

// Returns a function that enqueues the histogram into one of the two sets of `starts`.
auto histogram_launcher(state& state, const sort_job& job, const any_buffer& starts) {
  const bool is_ptx = state.path() == kernel_path::ptx;
  tiling tile{.work_group = is_ptx ? 1024U : 256U,
              .width = 16 / job.keys.type().bytes,
              .items = is_ptx ? 2U : 4U};
  // As many copies of the counts as fill the banks of local memory, and fit beside their sum.
  constexpr std::size_t banks = 32;
  const std::size_t copy_bytes = job.passes() * digits * sizeof(uint32_t);
  std::size_t copies = banks / job.passes();
  while (copies > 1 && (copies + 2) * copy_bytes > state.device().local_bytes) {
    copies /= 2;
  }
  const kernel built = build_fitted(state, tile, [&] {
    return job.build(state, "sort_histogram", tile, {{"COPIES", std::to_string(copies)}})
        ->kernel("histogram");
  });
  const uint64_t n = job.keys.size();
  const std::size_t resident = (is_ptx ? 2 : 4) * state.device().compute_units;
  // A group counts in 32 bits.
  const std::size_t groups =
      std::min(divide_up(n, tile.size()), std::max(resident, (n >> 31U) + 1));
  return [=, keys = job.keys](uint32_t set) {
    built.launch(tile.groups(groups), n, keys, starts, set,
                 static_cast<uint32_t>(starts.size() / 2));
  };
}

work sort_onesweep(state& state, const sort_job& job, schedule order) {
  const bool is_ptx = state.path() == kernel_path::ptx;
  const uint64_t n = job.keys.size();
  // The most keys for which two groups' registers still fit a compute unit.
  const std::size_t items = job.values && job.keys.type().bytes == 8 ? 30 : 36;
  tiling tile{
      .work_group = is_ptx ? state.tunable("work_group", 256, {256, 320, 384, 512})
                           : state.tunable("work_group", 256, {64, 128, 256}),
      .items = state.tunable("items", items, {8, 12, 14, 16, 18, 20, 24, 28, 30, 32, 36, 38})};
  const std::size_t tuned_lanes = is_ptx ? 32 : state.tunable("lanes", 32, {8, 16, 32, 64});
  const std::size_t lanes = order.lone_lanes ? 1 : tuned_lanes;
  const defines macros = look_back_defines(
      order, {{"MOST_LANES", std::to_string(lanes)},
              {"MOST_SECTOR", std::to_string(state.tunable("sector", 8, {1, 4, 8}))},
              {"LOOK_AHEAD", std::to_string(state.tunable("look_ahead", 1, {1, 2, 4, 8, 16}))}});
  const kernel sweep = build_fitted(
      state, tile,
      [&] { return job.build(state, "sort_onesweep", tile, macros)->kernel("onesweep"); },
      [&] {
        const std::size_t rounds = job.keys.type().bytes / sizeof(uint32_t);
        const std::size_t staged = tile.work_group * divide_up(tile.items, rounds) * rounds;
        const std::size_t tables = divide_up(tile.work_group, lanes) + (job.wide() ? 2 : 1);
        return (std::max(staged, 2 * digits) + tables * digits + 8) * sizeof(uint32_t);
      });

  const uint64_t portion = std::max<std::size_t>(1, order.portion / tile.size()) * tile.size();
  const uint32_t passes = job.passes();
  const auto set_size = static_cast<uint32_t>((divide_up(n, portion) + 1) * passes * digits);
  const sides both(state, job.keys, job.values);
  const any_buffer starts = state.scratch(type_of<uint64_t>, std::size_t{2} * set_size);
  const any_buffer status = state.scratch(type_of<uint32_t>, divide_up(n, tile.size()) * digits);
  const auto histogram = histogram_launcher(state, job, starts);

  return [=, sorts = std::make_shared<uint32_t>(0)] {
    const uint32_t set = (*sorts)++ % 2;
    histogram(set);
    for (uint32_t pass = 0; pass < passes; ++pass) {
      const uint32_t from = pass % 2;
      for (uint64_t first = 0; first < n; first += portion) {
        const auto count = static_cast<uint32_t>(std::min(portion, n - first));
        const auto starts_at = static_cast<uint32_t>(set * std::size_t{set_size} +
                                                     (first / portion * passes + pass) * digits);
        sweep.launch(tile.groups(divide_up(count, tile.size())), both.keys[from],
                     both.keys[1 - from], both.values[from], both.values[1 - from], first, count,
                     pass, starts, starts_at, status);
      }
    }
  };
}

}  // namespace

work scheduled_sort(state& state, const any_buffer& keys, const any_buffer& values,
                    schedule order) {
  const sort_job job{keys, values};
  const kernel_path path = state.path();
  if (path != kernel_path::cpu && order.merges.value_or(merging_is_faster(state, job))) {
    state.use_tuning(tuning_entry(state, values ? "sort_merge/pairs" : "sort_merge/keys", keys));
    return sort_by_merging(state, job);
  }
  const std::string name = path == kernel_path::cpu   ? "sort_cpu"
                           : path == kernel_path::gpu ? "sort_gpu"
                                                      : "sort_ptx";
  state.use_tuning(tuning_entry(state, name + (values ? "/pairs" : "/keys"), keys));
  return path == kernel_path::cpu ? sort_on_cpu(state, job) : sort_onesweep(state, job, order);
}

work sort(state& state, const any_buffer& keys, const any_buffer& values) {
  return scheduled_sort(state, keys, values, {});
}

}  // namespace clperf::tuned
