#include <limits>

#include "clperf/clperf.hpp"
#include "peers.hpp"

namespace {

using namespace clperf;

const variant_table<sort_function> variants = {
    {{"tuned"}, tuned::sort},
    {peers::boost.only("type", {"uint", "int", "float", "ulong"}), peers::boost_sort},
    {peers::stl, peers::stl_sort},
    {peers::tbb.only("data", {"keys"}).only("type", {"uint", "float", "ulong"}),
     CLPERF_IF_TBB(peers::tbb_sort)},
    {peers::vqsort.only("data", {"keys"}), CLPERF_IF_HIGHWAY(peers::vqsort_sort)},
    {peers::cub.only("type", {"uint", "ulong"}), CLPERF_IF_CUDA(peers::cub_sort)},
    {peers::cub64.only("type", {"uint"}), CLPERF_IF_CUDA(peers::cub64_sort)},
};

// The key `fraction` / 2^64 of the way through the type's range; for floats, through [-2^31, 2^31].
template <typename T>
T key_at(std::uint64_t fraction) {
  const auto centred = static_cast<std::int64_t>(fraction ^ (std::uint64_t{1} << 63U));
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(centred) * static_cast<T>(0x1p-32);
  } else if constexpr (std::is_signed_v<T>) {
    return static_cast<T>(centred >> (64 - 8 * sizeof(T)));
  } else {
    return static_cast<T>(fraction >> (64 - 8 * sizeof(T)));
  }
}

template <typename T>
auto make_keys(state& state) {
  const std::size_t n = state.size();
  const std::string& order = state.parameter("distribution");
  const auto bits = state.random<std::uint64_t>(n);
  const auto pool = state.random<std::uint64_t>(16);
  const std::uint64_t distinct = order == "few-distinct" ? pool.size()
                                 : order == "all-equal"  ? 1
                                                         : 0;
  const int slope = order == "sorted" ? 1 : order == "reversed" ? -1 : 0;
  const std::uint64_t stride = std::numeric_limits<std::uint64_t>::max() / n;
  return generate(n, [=](std::size_t i) {
    if (slope != 0) {
      return key_at<T>((slope > 0 ? i : n - 1 - i) * stride + bits[i] % stride);
    }
    return key_at<T>(distinct > 0 ? pool[bits[i] & (distinct - 1)] : bits[i]);
  });
}

template <typename T>
void sort(state& state) {
  const std::size_t n = state.size();
  const bool pairs = state.parameter("data") == "pairs";
  if (pairs && n - 1 > std::numeric_limits<std::uint32_t>::max()) {
    throw unsupported("pairs carry their position as a uint, so there can be at most 2^32");
  }
  const auto input = make_keys<T>(state);
  const auto keys = state.in_place(input);
  const auto positions = generate(n, [](std::size_t i) { return static_cast<std::uint32_t>(i); });
  const auto values = pairs ? state.in_place(positions) : buffer<std::uint32_t>();

  state.moves_bytes(2 * (keys.bytes() + values.bytes()));
  state.measure(prepare(variants, state, keys, values));

  if (pairs) {
    state.verify_sorted(keys, values, input);
  } else {
    state.verify_sorted(keys, input);
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run({.name = "sort",
              .summary = "an ascending, stable sort of keys or key-value pairs",
              .types = {{type_of<std::uint32_t>, sort<std::uint32_t>},
                        {type_of<std::int32_t>, sort<std::int32_t>},
                        {type_of<float>, sort<float>},
                        {type_of<std::uint64_t>, sort<std::uint64_t>},
                        {type_of<std::int64_t>, sort<std::int64_t>},
                        {type_of<double>, sort<double>}},
              .variants = variants_of(variants),
              .parameters = {{"data", {"keys", "pairs"}},
                             {"distribution",
                              {"uniform", "sorted", "reversed", "few-distinct", "all-equal"}}},
              .also_gate = {"type=float", "data=pairs"},
              .buffers = 3,
              .cpu_sizes = {{1U << 14U, 1U << 18U}, 1U << 24U},
              .gpu_sizes = {{1U << 20U, 1U << 24U}, 1U << 28U},
              .one_queue = true,
              .shares_process = true},
             argc, argv);
}
