#include "algorithms.hpp"
#include "tiling.hpp"

namespace clperf::tuned {
namespace {

// Launches kernel `name` of `file` as (n, operands..., x, y).
template <typename... Operands>
work elementwise(state& state, const std::string& file, const std::string& name,
                 const any_buffer& x, const any_buffer& y, const Operands&... operands) {
  state.use_tuning(tuning_entry(state, name, x));
  tiling tile = streaming_tiling(state, x.type(), 256, 1);
  const kernel built = build_fitted(state, tile, [&] {
    const defines macros = kernel_defines(state, x.type(), tile, x.bytes() + y.bytes(),
                                          {{"TERMS", std::to_string(series_terms)}});
    return state.program(file, macros)->kernel(name);
  });
  const launch_range range = tile.groups(divide_up(x.size(), tile.size()));
  return [=] { built.launch(range, std::uint64_t{x.size()}, operands..., x, y); };
}

}  // namespace

work copy(state& state, const any_buffer& from, const any_buffer& to) {
  return elementwise(state, "copy", "copy", from, to);
}

work saxpy(state& state, double alpha, const any_buffer& x, const any_buffer& y) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) {
    return elementwise(state, "saxpy", "saxpy", x, y, static_cast<T>(alpha));
  });
}

work transform(state& state, unary_function function, const any_buffer& x, const any_buffer& y) {
  return elementwise(state, "transform", function == unary_function::square ? "square" : "series",
                     x, y);
}

work array_op(state& state, const std::string& name, const any_buffer& x, const any_buffer& other,
              const any_buffer& y) {
  return elementwise(state, "array", name, x, y, other);
}

work array_op(state& state, const std::string& name, const any_buffer& x, float scalar,
              const any_buffer& y) {
  return elementwise(state, "array", name, x, y, scalar);
}

work sine(state& state, const any_buffer& x, const any_buffer& y) {
  return elementwise(state, "array", "sine", x, y);
}

work uniform_random(state& state, std::uint64_t key, const any_buffer& y) {
  const bool on_cpu = state.path() == kernel_path::cpu;
  tiling tile{.work_group = on_cpu ? 1U : 256U, .width = 4, .items = on_cpu ? 1024U : 2U};
  const kernel built = build_fitted(state, tile, [&] {
    return state.kernel("philox", kernel_defines(state, y.type(), tile, 0));
  });
  const launch_range range = tile.groups(divide_up(y.size(), tile.size()));
  return [=] { built.launch(range, std::uint64_t{y.size()}, key, y); };
}

}  // namespace clperf::tuned
