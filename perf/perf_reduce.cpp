#include <mutex>

#include "clperf/clperf.hpp"
#include "clperf/parallel.hpp"
#include "peers.hpp"

namespace {

using namespace clperf;

const variant_table<reduce_function> variants = {
    {{"tuned"}, tuned::reduce},
    {peers::boost, peers::boost_reduce},
    {peers::stl, peers::stl_reduce},
    {peers::openmp, CLPERF_IF_OPENMP(peers::openmp_reduce)},
    {peers::tbb, CLPERF_IF_TBB(peers::tbb_reduce)},
    {peers::clblast.only("op", {"sum"}), CLPERF_IF_CLBLAST(peers::clblast_sum)},
    {peers::cub, CLPERF_IF_CUDA(peers::cub_reduce)},
};

template <typename T, typename Input>
precise<T> host_sum(const Input& x) {
  std::mutex lock;
  precise<T> total = 0;
  parallel_for(x.size(), [&](std::size_t begin, std::size_t end) {
    precise<T> sum = 0;
    for (std::size_t i = begin; i < end; ++i) {
      sum += x[i];
    }
    const std::scoped_lock held(lock);
    total += sum;
  });
  return total;
}

template <typename T>
void reduce(state& state) {
  const std::size_t n = state.size();
  const std::string& name = state.parameter("op");
  const reduction op = name == "sum"   ? reduction::sum
                       : name == "min" ? reduction::min
                                       : reduction::max;
  const auto x = summable_input<T>(n, state.next_seed());
  const auto device_x = state.upload(x);
  const auto result = state.output<T>(1);
  // A minimum or maximum shows only whether one element was read, so that element is planted
  // outside the input's [-1, 1]: somewhere for the trials, then at each end, where bugs lose it.
  const T outwards = op == reduction::min ? -1 : 1;
  T extreme = outwards * (2 + state.random<T>(1)[0]);
  if (op != reduction::sum) {
    device_x.set(state.random<std::uint64_t>(1)[0] % n, extreme);
  }

  state.moves_bytes(n * sizeof(T));
  state.measure(prepare(variants, state, op, device_x, result));

  if (op == reduction::sum) {
    state.verify(
        result, [&](std::size_t) { return host_sum<T>(x); }, exactly);
    return;
  }
  state.verify(
      result, [&](std::size_t) { return extreme; }, exactly);
  for (const std::size_t end : {std::size_t{0}, n - 1}) {
    extreme += outwards;
    device_x.set(end, extreme);
    state.rerun();
    state.verify(
        result, [&](std::size_t) { return extreme; }, exactly);
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run({.name = "reduce",
              .summary = "the sum, minimum or maximum of an array",
              .types = {{type_of<float>, reduce<float>}, {type_of<double>, reduce<double>}},
              .variants = variants_of(variants),
              .parameters = {{"op", {"sum", "min", "max"}}},
              .also_gate = {"op=min"}},
             argc, argv);
}
