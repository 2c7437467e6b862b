// The place of the least element, by generic_reduce.
#include "clperf/clperf.hpp"
#include "clperf/generic_reduce.hpp"
#include "clperf/opencl.hpp"

namespace {

// The first of equal elements wins, which keeps `combine` commutative.
const clperf::generic_reduce::steps least_element = {
    .input = "float",
    .output = "place",
    .initialize = "return (place){ULONG_MAX, INFINITY};",
    .transform = "return (place){index, value};",
    .combine = "return b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a;",
    .declarations = "typedef struct { ulong index; float value; } place;"};

struct place {
  std::uint64_t index;
  float value;
};

void argmin(clperf::state& state) {
  const std::size_t n = state.size();
  const auto x = state.random<float>(n);
  const auto device_x = state.upload(x);
  const clperf::generic_reduce reduce(clperf::context_of(state), clperf::device_of(state),
                                      least_element);
  cl_command_queue queue = clperf::queue_of(state);
  place found{};

  state.moves_bytes(n * sizeof(float));
  state.before_each_trial([&] { found = {n, 0}; });
  state.measure([&] { found = reduce.async<place>(queue, clperf::mem_of(device_x), n).get(); });

  state.verify([&] {
    std::size_t least = 0;
    for (std::size_t i = 1; i < n; ++i) {
      least = x[i] < x[least] ? i : least;
    }
    if (found.index != least || found.value != x[least]) {
      throw clperf::wrong_result("got index " + std::to_string(found.index) + ", expected " +
                                 std::to_string(least));
    }
  });
}

}  // namespace

int main(int argc, char** argv) {
  return clperf::run({.name = "argmin", .types = {{clperf::type_of<float>, argmin}}}, argc, argv);
}
