#include <algorithm>
#include <bit>

#include "qmc.hpp"
#include "tiling.hpp"

namespace clperf::qmc {
namespace {

using tuned::as_flag;
using tuned::divide_up;
using tuned::tiling;

// `nd` has a work-item for each of `count` things; `capped` has few, which stride over them.
std::size_t plain_threads(const state& state, std::size_t count) {
  const std::size_t cap = (state.device().type == "cpu" ? 64 : 2048) * state.device().compute_units;
  return state.parameter("scheme") == "nd" ? count : std::min(count, cap);
}

work_on points_on_device(state& state, const task& wanted) {
  const bool on_cpu = state.path() == kernel_path::cpu;
  const bool is_tuned = state.parameter("scheme") == "tuned";
  constexpr std::size_t entries_a_cpu_item = 1U << 16U;
  tiling tile{.items = divide_up(entries_a_cpu_item, wanted.d)};
  if (!on_cpu && is_tuned) {
    state.use_tuning("qmc_" + state.parameter("problem") + "/" + wanted.type.name());
    tile.work_group = state.tunable("work_group", 256, {64, 128, 256, 512});
    // Halton's points take longer to start, so a work-item writes more of them.
    tile.items = wanted.what == problem::halton ? state.tunable("items", 32, {16, 32, 64, 128, 256})
                                                : state.tunable("items", 8, {1, 2, 4, 8, 16, 32});
  } else if (!on_cpu) {
    tile.items = 1;
  }
  const std::size_t rows = std::bit_ceil(divide_up(tile.work_group, wanted.d));
  const bool shifts_index = wanted.in == order::linear && std::has_single_bit(wanted.n);
  const defines macros = {
      {"D", std::to_string(wanted.d)},
      {"ROWS", std::to_string(rows)},
      {"LATTICE", as_flag(wanted.what == problem::lattice)},
      {"NET", as_flag(wanted.what == problem::dnb2)},
      {"HALTON", as_flag(wanted.what == problem::halton)},
      {"GRAY", as_flag(wanted.in == order::gray)},
      {"LINEAR", as_flag(wanted.in == order::linear)},
      {"LINEAR_SHIFT", shifts_index ? std::to_string(bits - std::countr_zero(wanted.n)) : "-1"}};
  const kernel built = tuned::build_fitted(state, tile, [&] {
    return state.program("qmc_points", tuned::kernel_defines(state, wanted.type, tile, 0, macros))
        ->kernel(is_tuned ? "tuned" : "by_entry");
  });
  const std::size_t threads = on_cpu ? divide_up(wanted.n, tile.items)
                                     : divide_up(wanted.n, rows * tile.items) * rows * wanted.d;
  const launch_range range = is_tuned ? tile.groups(divide_up(threads, tile.work_group))
                                      : plain_threads(state, wanted.n * wanted.d);
  return [=, n = static_cast<std::uint32_t>(wanted.n)](const operands& on) {
    built.launch(range, n, on.table, on.y);
  };
}

defines transform_defines(const state& state, const task& wanted, const tiling& tile) {
  return tuned::kernel_defines(
      state, wanted.type, tile, 0,
      {{"D", std::to_string(wanted.d)}, {"FFT", as_flag(wanted.what == problem::fft)}});
}

work_on transform_in_tiles(state& state, const task& wanted) {
  const bool is_fft = wanted.what == problem::fft;
  state.use_tuning("qmc_" + state.parameter("problem") + "/" + wanted.type.name());
  // Fourier's stages also load twiddles, so it gains more by fewer exchanges.
  const std::size_t work_group = is_fft && wanted.type.bytes == 8 ? 64 : 128;
  tiling tile{.work_group = state.tunable("work_group", work_group, {32, 64, 128, 256}),
              .width = is_fft ? 1 : std::min(16 / wanted.type.bytes, wanted.d),
              .items = state.tunable("items", is_fft ? 16 : 8, {4, 8, 16, 32})};
  const std::size_t entry_bytes = (is_fft ? 2 : 1) * wanted.type.bytes;
  while (tile.size() > wanted.d && tile.size() * entry_bytes >= state.device().local_bytes) {
    (tile.work_group > 1 ? tile.work_group : tile.items) /= 2;
  }
  const kernel built = tuned::build_fitted(state, tile, [&] {
    // A tile holds at least one row.
    tile.items = std::max(tile.items, wanted.d / (tile.work_group * tile.width));
    constexpr std::size_t most_items = 64;
    if (tile.items > most_items) {
      throw unsupported("a group of " + std::to_string(tile.work_group) +
                        " work-items cannot hold a row of " + std::to_string(wanted.d) +
                        "; use --set scheme=capped");
    }
    return state.program("qmc_transform_gpu", transform_defines(state, wanted, tile))
        ->kernel("tuned");
  });
  const launch_range range = tile.groups(divide_up(wanted.n * wanted.d, tile.size()));
  return [=, n = static_cast<std::uint32_t>(wanted.n)](const operands& on) {
    built.launch(range, n, on.table, on.x, on.y);
  };
}

work_on transform_on_device(state& state, const task& wanted) {
  const bool is_tuned = state.parameter("scheme") == "tuned";
  if (is_tuned && state.path() != kernel_path::cpu) {
    return transform_in_tiles(state, wanted);
  }
  constexpr std::size_t entries_a_cpu_lane = 1U << 12U;
  const tiling tile{.width = 32 / wanted.type.bytes, .items = entries_a_cpu_lane / wanted.d};
  const auto source = state.program("qmc_transform", transform_defines(state, wanted, tile));
  const auto n = static_cast<std::uint32_t>(wanted.n);
  if (is_tuned) {
    const launch_range range = tile.groups(divide_up(wanted.n, tile.size()));
    return [=, whole = source->kernel("tuned")](const operands& on) {
      whole.launch(range, n, on.table, on.x, on.y);
    };
  }
  return
      [=, &state, d = wanted.d, entries = wanted.n * wanted.d, permute = source->kernel("by_entry"),
       stage = source->kernel("stage")](const operands& on) {
        permute.launch(plain_threads(state, entries), n, on.x, on.y);
        for (std::uint32_t span = 1; span < d; span *= 2) {
          stage.launch(plain_threads(state, entries / 2), n, span, on.table, on.y);
        }
      };
}

}  // namespace

work_on on_device(state& state, const task& wanted) {
  return (wanted.is_transform() ? transform_on_device : points_on_device)(state, wanted);
}

}  // namespace clperf::qmc
