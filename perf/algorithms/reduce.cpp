#include <algorithm>
#include <optional>

#include "algorithms.hpp"
#include "clperf/generic_reduce.hpp"
#include "clperf/opencl.hpp"
#include "opencl/devices.hpp"
#include "tiling.hpp"

namespace clperf::tuned {
namespace {

// `y` is empty unless the terms are products.
counted_work reduce_terms(state& state, reduction op, const any_buffer& x, const any_buffer& y,
                          const any_buffer& result) {
  state.use_tuning(tuning_entry(state, y ? "dot" : "reduce", x));
  tiling tile = streaming_tiling(state, x.type(), 256, 4);
  const std::size_t groups_per_unit =
      state.tunable("groups_per_unit", y ? 32 : 8, {2, 4, 8, 16, 32, 64});
  const defines operation = {{"OP_SUM", as_flag(op == reduction::sum)},
                             {"OP_MIN", as_flag(op == reduction::min)},
                             {"OP_DOT", as_flag(static_cast<bool>(y))},
                             {"SUB_GROUPS", sub_groups_flag(state)}};
  std::optional<kernel> finish;
  const kernel built = build_fitted(state, tile, [&] {
    defines macros = kernel_defines(state, x.type(), tile, 0, operation);
    macros.emplace("ONE_TILE",
                   as_flag(state.path() != kernel_path::cpu && x.size() <= tile.size()));
    const auto program = program_between_groups(state, "reduce", macros);
    if (!orders_groups(state.device())) {
      finish = program->kernel("finish_reduce");
    }
    return program->kernel("reduce");
  });
  const std::size_t most_groups =
      std::min(divide_up(x.size(), tile.size()), groups_per_unit * state.device().compute_units);
  const any_buffer shared =
      state.scratch(type_of<std::uint64_t>, 1 + most_groups * x.type().bytes / 4);
  return [=, device = state.device()](std::size_t n) {
    const std::size_t groups =
        reduction_groups(device, tile.work_group, divide_up(n, tile.size()), most_groups);
    built.launch(tile.groups(groups), std::uint64_t{n}, x, y ? y : x, result, shared);
    if (finish && groups > 1) {
      finish->launch(tile.groups(1), static_cast<std::uint32_t>(groups), result, shared);
    }
  };
}

}  // namespace

counted_work reduce(state& state, reduction op, const any_buffer& x, const any_buffer& result) {
  return reduce_terms(state, op, x, {}, result);
}

counted_work dot(state& state, const any_buffer& x, const any_buffer& y, const any_buffer& result) {
  return reduce_terms(state, reduction::sum, x, y, result);
}

counted_work generic(state& state, reduction op, const any_buffer& x, const any_buffer& result) {
  const std::string type = x.type().name();
  generic_reduce::steps steps{type, type, "return 0;", "return value;", "return a + b;"};
  if (op != reduction::sum) {
    steps.initialize = op == reduction::min ? "return INFINITY;" : "return -INFINITY;";
    steps.combine = op == reduction::min ? "return b < a ? b : a;" : "return b > a ? b : a;";
  }
  const generic_reduce built(context_of(state), device_of(state), steps, state.kernel_dir());
  if (!orders_groups(state.device())) {
    // No one event covers both of its launches.
    return [=, queue = queue_of(state)](std::size_t n) {
      built.enqueue(queue, mem_of(x), n, mem_of(result));
    };
  }
  return [=, &state](std::size_t n) {
    enqueue(state, [&](cl_command_queue queue, cl_event* event) {
      built.enqueue(queue, mem_of(x), n, mem_of(result), {}, event);
    });
  };
}

}  // namespace clperf::tuned
