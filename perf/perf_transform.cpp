#include "clperf/clperf.hpp"
#include "peers.hpp"

namespace {

using namespace clperf;

const variant_table<transform_function> variants = {
    {{"tuned"}, tuned::transform},
    {peers::boost, peers::boost_transform},
    {peers::stl, peers::stl_transform},
    {peers::openmp, CLPERF_IF_OPENMP(peers::openmp_transform)},
    {peers::thrust, CLPERF_IF_CUDA(peers::thrust_transform)},
};

// 1 + x + x^2 + ... as (1 + x)(1 + x^2)(1 + x^4)..., so that verifying costs less than the work.
template <typename T>
T series(T x) {
  T product = 1;
  for (int terms = 1; terms < series_terms; terms *= 2) {
    product *= 1 + x;
    x *= x;
  }
  return product;
}

template <typename T>
void transform(state& state) {
  const std::size_t n = state.size();
  const bool is_square = state.parameter("function") == "memory";
  const auto x = state.random<T>(n);
  const auto device_x = state.upload(x);
  const auto device_y = state.output<T>(n);

  state.moves_bytes(2 * n * sizeof(T));
  state.measure(prepare(variants, state,
                        is_square ? unary_function::square : unary_function::series, device_x,
                        device_y));

  if (is_square) {
    state.verify(device_y, [&](std::size_t i) { return precise<T>{x[i]} * x[i] + 1; },
                 {.roundings = 3});
  } else {
    // Horner's rule rounds twice a term, and nothing cancels.
    state.verify(device_y, [&](std::size_t i) { return series<precise<T>>(x[i]); },
                 {.roundings = 2 * series_terms});
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run({.name = "transform",
              .summary = "y = f(x): x^2 + 1 (memory) or a 128-term series (compute)",
              .types = {{type_of<float>, transform<float>}, {type_of<double>, transform<double>}},
              .variants = variants_of(variants),
              .parameters = {{"function", {"memory", "compute"}}},
              .also_gate = {"function=compute"},
              .buffers = 2,
              .one_queue = true,
              .shares_process = true},
             argc, argv);
}
