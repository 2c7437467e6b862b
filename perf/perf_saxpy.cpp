#include "clperf/clperf.hpp"
#include "peers.hpp"

namespace {

using namespace clperf;

const variant_table<saxpy_function> variants = {
    {{"tuned"}, tuned::saxpy},
    {peers::boost, peers::boost_saxpy},
    {peers::stl, peers::stl_saxpy},
    {peers::openmp, CLPERF_IF_OPENMP(peers::openmp_saxpy)},
    {peers::tbb, CLPERF_IF_TBB(peers::tbb_saxpy)},
    {peers::clblast, CLPERF_IF_CLBLAST(peers::clblast_saxpy)},
    {peers::thrust, CLPERF_IF_CUDA(peers::thrust_saxpy)},
};

template <typename T>
void saxpy(state& state) {
  const std::size_t n = state.size();
  const double alpha = 2.5;
  const auto x = state.random<T>(n);
  const auto y = state.random<T>(n);
  const auto device_x = state.upload(x);
  const auto device_y = state.in_place(y);

  state.moves_bytes(3 * n * sizeof(T));
  state.measure(prepare(variants, state, alpha, device_x, device_y));

  // A product and a sum, and one to spare for the host's own rounding.
  state.verify(device_y, [&](std::size_t i) { return precise<T>{alpha} * x[i] + y[i]; },
               {.roundings = 3});
}

}  // namespace

int main(int argc, char** argv) {
  return run({.name = "saxpy",
              .summary = "y = 2.5 x + y",
              .types = {{type_of<float>, saxpy<float>}, {type_of<double>, saxpy<double>}},
              .variants = variants_of(variants),
              .also_gate = {"type=double"},
              .buffers = 3,
              .one_queue = true,
              .shares_process = true},
             argc, argv);
}
