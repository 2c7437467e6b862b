#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "algorithms.hpp"

namespace clperf::tuned {

constexpr std::size_t divide_up(std::size_t count, std::size_t by) { return (count + by - 1) / by; }

/// For a macro that a kernel tests with #if.
constexpr const char* as_flag(bool set) { return set ? "1" : "0"; }

/// How a work-group covers its tile. See kernels/common.cl.
struct tiling {
  std::size_t work_group = 1;
  std::size_t width = 1;
  std::size_t items = 1;

  [[nodiscard]] std::size_t size() const { return work_group * width * items; }
  [[nodiscard]] launch_range groups(std::size_t count) const {
    return {count * work_group, work_group};
  }
};

/// What kernels/common.cl expects, plus `more`. `bytes` is the size of the kernel's buffers.
defines kernel_defines(const state& state, element_type type, const tiling& tile, std::size_t bytes,
                       defines more = {});

/// As `state::program`, for a file that includes kernels/between_groups.cl.
std::shared_ptr<program> program_between_groups(state& state, const std::string& file,
                                                const defines& macros);

/// The value of SUB_GROUPS, for a kernel that `program_between_groups` builds.
const char* sub_groups_flag(state& state);

/// What the look-back kernels expect, plus `more`.
defines look_back_defines(schedule order, defines more);

/// Returns `build()`, after shrinking `tile` until the device, its local memory (`local_bytes()`,
/// if given) and the built kernel all allow it.
kernel build_fitted(const state& state, tiling& tile, const std::function<kernel()>& build,
                    const std::function<std::size_t()>& local_bytes = {});

/// Whether the input is too small to keep a GPU full.
bool is_small(const any_buffer& input);

/// The name of an entry in the tuning files. On a GPU, small inputs get one of their own.
std::string tuning_entry(const state& state, const std::string& name, const any_buffer& input);

/// The tunable tiling of a kernel that streams vectors, with the given defaults for a GPU.
tiling streaming_tiling(state& state, element_type type, std::size_t gpu_work_group,
                        std::size_t gpu_items);

}  // namespace clperf::tuned
