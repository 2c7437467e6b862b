#include <algorithm>

#include "algorithms.hpp"
#include "tiling.hpp"

namespace clperf::tuned {
namespace {

tiling scan_tiling(state& state, const any_buffer& x) {
  if (state.path() == kernel_path::cpu) {
    return {.width = 8, .items = state.tunable("items", 2048, {512, 1024, 2048, 4096, 8192})};
  }
  tiling tile{.work_group = state.tunable("work_group", 256, {64, 128, 256}),
              .width = 16 / x.type().bytes,
              .items = 3};
  // Until the tiles fill a GPU, they all run at once, and the time is that of one tile and of a
  // look-back over the rest. One more item costs about as much as this many more tiles.
  constexpr std::size_t tiles_an_item = 10;
  const std::size_t most_items = x.type().bytes == 4 ? 15 : 19;
  while (tile.items < most_items && x.size() > tiles_an_item * tile.items * tile.size()) {
    tile.items += 4;
  }
  tile.items = state.tunable("items", tile.items, {3, 7, 11, 15, 19, 23, 31});
  return tile;
}

}  // namespace

work scheduled_scan(state& state, scan_kind kind, const any_buffer& x, const any_buffer& y,
                    schedule order) {
  const kernel_path path = state.path();
  const char* file = path == kernel_path::cpu ? "scan_cpu" : "scan_gpu";
  state.use_tuning(tuning_entry(state, file, x));
  tiling tile = scan_tiling(state, x);
  const defines macros = look_back_defines(
      order, {{"EXCLUSIVE", as_flag(kind == scan_kind::exclusive)},
              {"POLLS_BY_LOADS", as_flag(path == kernel_path::ptx && is_small(x))},
              {"SUB_GROUPS", sub_groups_flag(state)}});
  const kernel built = build_fitted(
      state, tile,
      [&] {
        return program_between_groups(state, file,
                                      kernel_defines(state, x.type(), tile, 2 * x.bytes(), macros))
            ->kernel("scan");
      },
      [&] {
        // A sum for each vector and each work-item, and under 128 for rows and the look-back.
        const std::size_t sums = tile.work_group * (tile.items + 1) + 128;
        return path == kernel_path::cpu ? 0 : sums * x.type().bytes;
      });

  const std::uint64_t n = x.size();
  const std::size_t tiles = divide_up(n, tile.size());
  // A status is twice the size of a value. One more word counts the CPU path's tickets.
  const any_buffer status = state.scratch(x.type(), 2 * tiles + 1);
  // More workers than cores, because a driver may hand a core several groups at once.
  const std::size_t workers = std::min(tiles, 4 * state.device().compute_units);
  return [=, launches = std::make_shared<std::uint32_t>(0)] {
    const std::uint32_t launch = (*launches)++;
    const std::uint32_t epoch = 1 + launch % 2;
    if (path == kernel_path::cpu) {
      const std::uint32_t drawn = launch * static_cast<std::uint32_t>(tiles + workers);
      built.launch(tile.groups(workers), n, x, y, status, epoch, drawn);
    } else {
      built.launch(tile.groups(tiles), n, x, y, status, epoch);
    }
  };
}

work scan(state& state, scan_kind kind, const any_buffer& x, const any_buffer& y) {
  return scheduled_scan(state, kind, x, y, {});
}

}  // namespace clperf::tuned
