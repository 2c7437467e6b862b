#include "clperf/clperf.hpp"
#include "clperf/parallel.hpp"
#include "peers.hpp"

namespace {

using namespace clperf;

// The host's variants have no device to copy to, and CUDA's are not on the harness's queue.
variant resident(const variant& peer) { return peer.only("copy-data", {"false"}); }

const variant_table<reduce_function> variants = {
    {{"tuned"}, tuned::reduce},
    {{"generic"}, tuned::generic},
    {peers::boost, peers::boost_reduce},
    {{"boost_async"}, peers::boost_async_reduce},
    {resident(peers::stl), peers::stl_reduce},
    {resident(peers::openmp), CLPERF_IF_OPENMP(peers::openmp_reduce)},
    {resident(peers::tbb), CLPERF_IF_TBB(peers::tbb_reduce)},
    {peers::clblast.only("op", {"sum"}), CLPERF_IF_CLBLAST(peers::clblast_sum)},
    {resident(peers::cub), CLPERF_IF_CUDA(peers::cub_reduce)},
};

constexpr std::size_t least_random_size = 16;

// Sums of the first so many elements, each at the cost of one block.
template <typename Input>
auto prefix_sums(const Input& x) {
  constexpr std::size_t block = std::size_t{1} << 21U;
  using sum = precise<typename Input::value_type>;
  return [&x, before = std::vector<sum>{0}](std::size_t count) mutable {
    const auto from = [&](std::size_t first, std::size_t length) {
      return parallel_sum(length, [&](std::size_t i) { return sum{x[first + i]}; });
    };
    while (before.size() <= count / block) {
      before.push_back(before.back() + from((before.size() - 1) * block, block));
    }
    return before[count / block] + from(count / block * block, count % block);
  };
}

template <typename T>
void reduce(state& state) {
  const std::size_t n = state.size();
  const std::string& name = state.parameter("op");
  const reduction op = name == "sum"   ? reduction::sum
                       : name == "min" ? reduction::min
                                       : reduction::max;
  const bool copies = state.flag("copy-data");
  const auto x = summable_input<T>(n, state.next_seed());
  const auto device_x = copies ? state.output<T>(n) : state.upload(x);
  const auto source =
      copies ? buffer<T>(state.host_buffer(type_of<T>, n, host_memory::pageable)) : device_x;
  if (copies) {
    source.write(x);
  }
  const auto result = state.output<T>(1);

  // A minimum or maximum shows only whether one element was read, so that element is planted
  // outside the input's [-1, 1]: somewhere for the trials, then at each end, where bugs lose it.
  const T extreme = (op == reduction::min ? -1 : 1) * (2 + state.random<T>(1)[0]);
  std::size_t planted = 0;
  const auto plant = [&](std::size_t index) {
    if (op != reduction::sum) {
      source.set(planted, x[planted]);
      source.set(planted = index, extreme);
    }
  };
  auto sum_of_first = prefix_sums(x);
  const auto check = [&] {
    const precise<T> expected = op == reduction::sum ? sum_of_first(state.trial_size()) : extreme;
    check_elements(
        result, [&](std::size_t) { return expected; }, exactly);
  };
  plant(state.random<std::uint64_t>(1)[0] % n);
  if (state.flag("randomize-size")) {
    state.randomize_size(
        least_random_size, [&] { plant(state.trial_size() - 1); }, check);
  }

  const counted_work run = prepare(variants, state, op, device_x, result);
  state.moves_bytes(n * sizeof(T));
  state.measure([&] {
    if (copies) {
      state.enqueue_copy(source.as(type_of<T>, state.trial_size()), device_x);
    }
    run(state.trial_size());
  });

  if (state.flag("randomize-size")) {
    state.rerun();
  }
  state.verify(check);
  if (op != reduction::sum) {
    for (const std::size_t end : {std::size_t{0}, n - 1}) {
      plant(end);
      state.rerun();
      state.verify(check);
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run({.name = "reduce",
              .summary = "the sum, minimum or maximum of an array",
              .types = {{type_of<float>, reduce<float>}, {type_of<double>, reduce<double>}},
              .variants = variants_of(variants),
              .parameters = {{"op", {"sum", "min", "max"}},
                             parameter::flag("copy-data"),
                             parameter::flag("randomize-size")},
              .also_gate = {"op=min"},
              .one_queue = true,
              .shares_process = true},
             argc, argv);
}
