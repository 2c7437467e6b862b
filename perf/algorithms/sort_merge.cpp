#include <algorithm>
#include <bit>
#include <vector>

#include "sort_job.hpp"

namespace clperf::tuned {
namespace {

// How many runs each launch merges into one: the fewest launches, and then the fewest ways.
std::vector<std::uint32_t> ways_of_launches(std::size_t runs, std::size_t most_ways) {
  const auto launches_with = [&](std::size_t ways) {
    std::size_t launches = 0;
    for (std::size_t merged = 1; merged < runs; merged *= ways) {
      ++launches;
    }
    return launches;
  };
  std::vector<std::uint32_t> plan;
  while (runs > 1) {
    std::uint32_t ways = 2;
    while (launches_with(ways) > launches_with(most_ways)) {
      ++ways;
    }
    plan.push_back(ways);
    runs = divide_up(runs, ways);
  }
  return plan;
}

}  // namespace

work sort_by_merging(state& state, const sort_job& job) {
  const auto n = static_cast<std::uint32_t>(job.keys.size());
  tiling tile{.work_group = state.tunable("work_group", 256, {128, 256, 512})};
  const defines macros = {{"FAN_OUT", std::to_string(state.tunable("fan_out", 4, {2, 4, 8}))}};
  std::shared_ptr<program> built;
  const kernel sort_runs = build_fitted(
      state, tile,
      [&] {
        built = job.build(state, "sort_merge", tile, macros);
        return built->kernel("sort_runs");
      },
      [&] { return 2 * tile.size() * (job.keys.type().bytes + sizeof(std::uint32_t)); });
  // More ways save launches, until there are more searches than a large GPU can run at once.
  constexpr std::size_t searches_at_once = std::size_t{1} << 18U;
  const std::size_t ways_at_once =
      std::clamp<std::size_t>(std::bit_floor(searches_at_once / n), 4, 32);
  const std::size_t most_ways =
      std::min(state.tunable("ways", ways_at_once, {4, 8, 16, 32}), tile.work_group + 1);
  const std::size_t runs = divide_up(n, tile.size());

  return [=, plan = ways_of_launches(runs, most_ways), merge_runs = built->kernel("merge_runs"),
          both = sides(state, job.keys, job.values)] {
    // The runs start on the side from which the last merge leads to the input.
    std::size_t side = plan.size() % 2;
    sort_runs.launch(tile.groups(runs), n, both.keys[0], both.keys[side], both.values[0],
                     both.values[side]);
    auto run = static_cast<std::uint32_t>(tile.size());
    for (const std::uint32_t ways : plan) {
      merge_runs.launch(tile.groups(divide_up(n, tile.work_group / (ways - 1))), n, both.keys[side],
                        both.keys[1 - side], both.values[side], both.values[1 - side], run, ways);
      run *= ways;
      side = 1 - side;
    }
  };
}

}  // namespace clperf::tuned
