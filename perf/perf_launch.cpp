#include <random>

#include "clperf/clperf.hpp"
#include "kernel_caches.hpp"

namespace {

using namespace clperf;

void launch(state& state, std::size_t launches, std::size_t work_items) {
  const auto count = state.in_place(std::vector<std::uint32_t>{0});
  const kernel empty = state.kernel("launch");

  state.handles_items(launches);
  state.measure([&] {
    for (std::size_t i = 0; i < launches; ++i) {
      empty.launch(work_items, count);
    }
  });

  state.verify(count, [&](std::size_t) { return static_cast<std::uint32_t>(launches); });
}

// The first launch counts too, since some drivers put off most of the compiling until then.
void build(state& state, std::size_t statements) {
  const auto result = state.output<std::uint32_t>(1);
  const auto factors = state.random<std::uint32_t>(statements);
  std::string source;
  std::uint32_t expected = 0;
  // A constant that no run has used before keeps every cache from knowing the source.
  state.before_each_trial([&] {
    expected = std::random_device()();
    source = "kernel void built(global uint* result) {\n  uint x = get_global_id(0) + " +
             std::to_string(expected) + "U;\n";
    for (std::size_t i = 0; i < statements; ++i) {
      source += "  x = (x ^ (x >> 7)) * " + std::to_string(factors[i] | 1U) + "U;\n";
      expected = (expected ^ (expected >> 7U)) * (factors[i] | 1U);
    }
    source += "  *result = x;\n}\n";
  });

  state.handles_items(1);
  state.measure([&] { state.build("a fresh program", source)->kernel("built").launch(1, result); });

  state.verify(result, [&](std::size_t) { return expected; });
}

void overhead(state& state) {
  constexpr std::size_t most = 1U << 20U;
  const std::string& cost = state.parameter("cost");
  if (cost != "latency" && state.size() > most) {
    throw unsupported("cost=" + cost + " takes sizes up to 2^20");
  }
  state.time_on_host();
  if (cost == "build") {
    build(state, state.size());
  } else if (cost == "enqueue") {
    launch(state, state.size(), 1);
  } else {
    launch(state, 1, state.size());
  }
}

void turn_off_caches(const settings& chosen) {
  if (chosen.at("cost") == "build") {
    turn_off_kernel_caches();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const size_plan sizes = {{64}, 1024, 1};
  return run({.name = "launch",
              .summary = "one empty launch of N work-items, N launches, or a cold build of N lines",
              .types = {{type_of<std::uint32_t>, overhead}},
              .parameters = {{"cost", {"latency", "enqueue", "build"}}},
              .also_gate = {"cost=enqueue"},
              .buffers = 0,
              .cpu_sizes = sizes,
              .gpu_sizes = sizes,
              .one_queue = true,
              .before_driver = turn_off_caches,
              .shares_process = true},
             argc, argv);
}
