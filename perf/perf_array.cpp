#include <algorithm>
#include <cmath>

#include "algorithms.hpp"
#include "clperf/clperf.hpp"
#include "clperf/parallel.hpp"
#include "philox.hpp"

namespace {

using namespace clperf;

void reduce(state& state, bool is_dot) {
  const std::size_t n = state.size();
  const auto x = summable_input<float>(n, state.next_seed(), is_dot ? 2 : 1);
  const auto y = summable_input<float>(n, state.next_seed(), 2);
  const auto device_x = state.upload(x);
  const auto result = state.output<float>(1);
  const counted_work add_up = is_dot ? tuned::dot(state, device_x, state.upload(y), result)
                                     : tuned::reduce(state, reduction::sum, device_x, result);

  state.moves_bytes((is_dot ? 2 : 1) * n * sizeof(float));
  state.measure([&] { add_up(n); });

  const auto total = parallel_sum(n, [&](std::size_t i) { return x[i] * (is_dot ? y[i] : 1.0); });
  state.verify(
      result, [&](std::size_t) { return total; }, exactly);
}

void uniform_random(state& state) {
  const std::uint64_t key = state.next_seed();
  const auto y = state.output<float>(state.size());

  state.moves_bytes(y.bytes());
  state.measure(tuned::uniform_random(state, key, y));

  state.verify(
      y, [&](std::size_t i) { return philox_uniform(i, key); }, exactly);
}

void sine(state& state) {
  const auto x = generate(
      state.size(), [unit = state.random<float>(0)](std::size_t i) { return 8 * unit[i] - 4; });
  const auto y = state.output<float>(x.size());

  state.moves_bytes(2 * y.bytes());
  state.measure(tuned::sine(state, state.upload(x), y));

  // OpenCL allows 4 units in the last place, and each is up to two roundings.
  state.verify(y, [&](std::size_t i) { return std::sin(double{x[i]}); }, {.roundings = 8});
}

void arithmetic(state& state, std::string name) {
  const bool adds = name.starts_with("add");
  const bool by_scalar = name.ends_with("-scalar");
  std::replace(name.begin(), name.end(), '-', '_');
  constexpr float scalar = 2.5F;
  const auto x = state.random<float>(state.size());
  const auto other = state.random<float>(x.size());
  const auto device_x = state.upload(x);
  const auto y = state.output<float>(x.size());

  state.moves_bytes((by_scalar ? 2 : 3) * y.bytes());
  state.measure(by_scalar ? tuned::array_op(state, name, device_x, scalar, y)
                          : tuned::array_op(state, name, device_x, state.upload(other), y));

  const auto expected = [&](std::size_t i) {
    const double operand = by_scalar ? scalar : other[i];
    return adds ? x[i] + operand : x[i] * operand;
  };
  state.verify(y, expected, {.roundings = 1});
}

void array(state& state) {
  const std::string& op = state.parameter("op");
  if (op == "sum" || op == "dot") {
    reduce(state, op == "dot");
  } else if (op == "random") {
    uniform_random(state);
  } else if (op == "sin") {
    sine(state);
  } else {
    arithmetic(state, op);
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run({.name = "array",
              .summary = "the operations of an array library",
              .types = {{type_of<float>, array}},
              .parameters = {{"op",
                              {"add", "add-scalar", "multiply", "multiply-scalar", "sin", "sum",
                               "dot", "random"}}},
              .also_gate = {"op=sin", "op=dot", "op=random"},
              .buffers = 3,
              .cpu_sizes = {{1U << 18U}, 1U << 24U},
              .gpu_sizes = {{1U << 26U}, 1U << 28U},
              .one_queue = true,
              .shares_process = true},
             argc, argv);
}
