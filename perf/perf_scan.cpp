#include "clperf/clperf.hpp"
#include "peers.hpp"

namespace {

using namespace clperf;

const variant_table<scan_function> variants = {
    {{"tuned"}, tuned::scan},
    // With one compute unit, as the gate gives a CPU, Boost.Compute scans only half of the input.
    {{.name = "boost", .gated = false}, peers::boost_scan},
    {peers::stl, peers::stl_scan},
    {peers::openmp, CLPERF_IF_OPENMP(peers::openmp_scan)},
    {peers::tbb, CLPERF_IF_TBB(peers::tbb_scan)},
    {peers::cub, CLPERF_IF_CUDA(peers::cub_scan)},
};

template <typename T>
void scan(state& state) {
  const std::size_t n = state.size();
  const bool inclusive = state.parameter("kind") == "inclusive";
  const auto x = summable_input<T>(n, state.next_seed());
  const auto device_x = state.upload(x);
  const auto device_y = state.output<T>(n);

  state.moves_bytes(2 * n * sizeof(T));
  state.measure(prepare(variants, state, inclusive ? scan_kind::inclusive : scan_kind::exclusive,
                        device_x, device_y));

  // The sums are exact, so each follows from the one before, and ranges can be checked in parallel.
  state.verify_recurrence(device_y, inclusive ? x[0] : 0, [&](std::size_t i, precise<T> previous) {
    return previous + x[inclusive ? i : i - 1];
  });
}

}  // namespace

int main(int argc, char** argv) {
  return run({.name = "scan",
              .summary = "prefix sums",
              .types = {{type_of<std::uint32_t>, scan<std::uint32_t>},
                        {type_of<float>, scan<float>},
                        {type_of<double>, scan<double>}},
              .variants = variants_of(variants),
              .parameters = {{"kind", {"inclusive", "exclusive"}}},
              .buffers = 2,
              .one_queue = true,
              .shares_process = true},
             argc, argv);
}
