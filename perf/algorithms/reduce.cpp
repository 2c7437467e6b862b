#include <algorithm>

#include "algorithms.hpp"
#include "tiling.hpp"

namespace clperf::tuned {

work reduce(state& state, reduction op, const any_buffer& x, const any_buffer& result) {
  state.use_tuning(tuning_entry(state, "reduce", x));
  tiling tile = streaming_tiling(state, x.type(), 256, 4);
  const std::size_t groups_per_unit = state.tunable("groups_per_unit", 8, {2, 4, 8, 16, 32, 64});
  const kernel built = build_fitted(state, tile, [&] {
    return state.kernel("reduce", kernel_defines(state, x.type(), tile, 0,
                                                 {{"OP_SUM", op == reduction::sum ? "1" : "0"},
                                                  {"OP_MIN", op == reduction::min ? "1" : "0"}}));
  });
  const std::size_t groups =
      std::min(divide_up(x.size(), tile.size()), groups_per_unit * state.device().compute_units);
  const any_buffer shared = state.scratch(type_of<std::uint32_t>, 1 + groups * x.type().bytes / 4);
  return [=] { built.launch(tile.groups(groups), std::uint64_t{x.size()}, x, result, shared); };
}

}  // namespace clperf::tuned
