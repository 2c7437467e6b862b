#include "tiling.hpp"

#include <algorithm>
#include <bit>

#include "opencl/devices.hpp"
#include "opencl/kernel_files.hpp"

namespace clperf::tuned {

defines kernel_defines(const state& state, element_type type, const tiling& tile, std::size_t bytes,
                       defines more) {
  more.insert({{"T", type.name()},
               {"WORK_GROUP", std::to_string(tile.work_group)},
               {"WIDTH", std::to_string(tile.width)},
               {"ITEMS", std::to_string(tile.items)},
               {"PATH_CPU", as_flag(state.path() == kernel_path::cpu)},
               {"PATH_PTX", as_flag(state.path() == kernel_path::ptx)},
               {"NVIDIA", as_flag(state.device().nvidia_architecture > 0)},
               {"STREAM",
                as_flag(state.path() == kernel_path::cpu && bytes >= state.device().cache_bytes)}});
  return more;
}

std::shared_ptr<program> program_between_groups(state& state, const std::string& file,
                                                const defines& macros) {
  const std::string name = file + ".cl";
  return state.build(name, kernel_files(state.kernel_dir()).source(name),
                     as_options(macros) + atomics_options(state.device()));
}

const char* sub_groups_flag(state& state) {
  const device_info& device = state.device();
  const bool offered =
      state.path() == kernel_path::gpu && device.sub_groups && device.nvidia_architecture == 0;
  return as_flag(offered && state.tunable("sub_groups", 1, {0, 1}) == 1);
}

defines look_back_defines(schedule order, defines more) {
  // A try takes a few tenths of a microsecond on a GPU, so this outlasts any healthy predecessor.
  more.insert({{"SPINS", order.reversed ? "0" : "4096"}, {"REVERSE", as_flag(order.reversed)}});
  return more;
}

kernel build_fitted(const state& state, tiling& tile, const std::function<kernel()>& build,
                    const std::function<std::size_t()>& local_bytes) {
  // Drivers keep a little local memory for themselves.
  constexpr std::size_t reserved_bytes = 64;
  const device_info& device = state.device();
  const bool is_ptx = state.path() == kernel_path::ptx;
  if (tile.work_group > device.max_work_group) {
    tile.work_group = std::bit_floor(device.max_work_group);
  }
  while (local_bytes && local_bytes() + reserved_bytes > device.local_bytes) {
    if (!is_ptx && tile.work_group > tile.items) {
      tile.work_group = std::bit_floor(tile.work_group - 1);
    } else if (tile.items > 1) {
      --tile.items;
    } else {
      throw unsupported("the kernel needs more than the device's " +
                        std::to_string(device.local_bytes) + " bytes of local memory");
    }
  }
  for (;;) {
    kernel built = build();
    // NVIDIA's driver reports 256 for any kernel, and fits the registers to the required size.
    if (is_ptx || tile.work_group <= std::max<std::size_t>(built.max_work_group(), 1)) {
      return built;
    }
    tile.work_group = std::bit_floor(std::max<std::size_t>(built.max_work_group(), 1));
  }
}

bool is_small(const any_buffer& input) { return input.size() <= std::size_t{1} << 22U; }

std::string tuning_entry(const state& state, const std::string& name, const any_buffer& input) {
  const bool small = state.path() != kernel_path::cpu && is_small(input);
  return name + "/" + std::to_string(8 * input.type().bytes) + "-bit" + (small ? "/small" : "");
}

tiling streaming_tiling(state& state, element_type type, std::size_t gpu_work_group,
                        std::size_t gpu_items) {
  if (state.path() == kernel_path::cpu) {
    return {.width = state.tunable("width", 16, {4, 8, 16}),
            .items = state.tunable("items", 256, {64, 256, 1024, 4096})};
  }
  return {.work_group = state.tunable("work_group", gpu_work_group, {64, 128, 256, 512, 1024}),
          .width = state.tunable("width", 16 / type.bytes, {1, 2, 4, 8}),
          .items = state.tunable("items", gpu_items, {1, 2, 4, 8})};
}

}  // namespace clperf::tuned
