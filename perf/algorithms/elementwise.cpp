#include "algorithms.hpp"
#include "tiling.hpp"

namespace clperf::tuned {
namespace {

// Launches kernel `name` of `file` as (n, scalars..., x, y).
template <typename... Scalars>
work elementwise(state& state, const std::string& file, const std::string& name,
                 const any_buffer& x, const any_buffer& y, Scalars... scalars) {
  state.use_tuning(tuning_entry(state, name, x));
  tiling tile = streaming_tiling(state, x.type(), 256, 1);
  const kernel built = build_fitted(state, tile, [&] {
    const defines macros = kernel_defines(state, x.type(), tile, x.bytes() + y.bytes(),
                                          {{"TERMS", std::to_string(series_terms)}});
    return state.program(file, macros)->kernel(name);
  });
  const launch_range range = tile.groups(divide_up(x.size(), tile.size()));
  return [=] { built.launch(range, std::uint64_t{x.size()}, scalars..., x, y); };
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

}  // namespace clperf::tuned
