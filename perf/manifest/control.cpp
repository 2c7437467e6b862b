#include "control.hpp"

#include <vector>

namespace clperf {
namespace {

// `arithmetic` has many independent chains, so it feels a neighbour on the same core. `memory`
// reads and writes each word once, and with one work-item it is as good as an empty launch.
constexpr const char* source = R"(
kernel void arithmetic(global const uint* x, global uint* y) {
  const uint first = x[get_global_id(0)];
  uint16 a = (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) + first;
  uint16 b = a + 16, c = a + 32, d = a + 48;
  for (uint round = 0; round < 256; ++round) {
    a += (a >> 3) ^ round;
    b += (b >> 3) ^ round;
    c += (c >> 3) ^ round;
    d += (d >> 3) ^ round;
  }
  a += b + c + d;
  const uint4 four = a.lo.lo + a.lo.hi + a.hi.lo + a.hi.hi;
  y[get_global_id(0)] = four.x + four.y + four.z + four.w;
}

kernel void memory(global const uint* x, global uint* y) {
  y[get_global_id(0)] = x[get_global_id(0)];
}
)";

std::uint32_t arithmetic_of(std::uint32_t first) {
  std::uint32_t sum = 0;
  for (std::uint32_t lane = 0; lane < 64; ++lane) {
    std::uint32_t value = first + lane;
    for (std::uint32_t round = 0; round < 256; ++round) {
      value += (value >> 3U) ^ round;
    }
    sum += value;
  }
  return sum;
}

void control(state& state) {
  const std::string& part = state.parameter("part");
  const bool on_gpu = state.device().type == "gpu";
  const bool computes = part == "arithmetic";
  std::size_t items = 1;
  if (computes) {
    items = on_gpu ? 1U << 18U : 1U << 9U;
  } else if (part == "memory") {
    items = on_gpu ? 1U << 24U : 1U << 21U;
  }
  const std::size_t launches = part == "launches" ? 32 : 1;

  constexpr std::uint32_t value = 7;
  const auto x = state.upload(std::vector<std::uint32_t>(items, value));
  const auto y = state.output<std::uint32_t>(items);
  const kernel built = state.build("the control", source)->kernel(computes ? part : "memory");
  state.measure([&] {
    for (std::size_t i = 0; i < launches; ++i) {
      built.launch(items, x, y);
    }
  });
  const std::uint32_t expected = computes ? arithmetic_of(value) : value;
  state.verify(y, [&](std::size_t) { return expected; });
}

}  // namespace

workload control_workload() {
  return {.name = "control",
          .types = {{type_of<std::uint32_t>, control}},
          .parameters = {{"part", {"arithmetic", "memory", "launches"}}},
          .buffers = 0,
          .one_queue = true};
}

}  // namespace clperf
