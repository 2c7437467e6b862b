#include <algorithm>
#include <thread>

#include "bench.hpp"
#include "clperf/generic_reduce.hpp"
#include "clperf/opencl.hpp"

namespace clperf {
namespace {

class generic : public on_each_path {
 protected:
  generic_reduce built(const generic_reduce::steps& steps) {
    return {context_of(state()), device_of(state()), steps};
  }
};

TEST_P(generic, widens_its_input_and_gives_transform_the_index) {
  const auto weighted =
      built({"uchar", "ulong", "return 0;", "return value * index;", "return a + b;"});
  const auto x = random_input<std::uint8_t>(700'001, 1);
  const auto device_x = state().upload(x);
  for (const std::size_t n : {0UL, 1UL, 63UL, 64UL, 32'768UL, 262'143UL, 262'144UL, x.size()}) {
    std::uint64_t expected = 0;
    for (std::size_t i = 0; i < n; ++i) {
      expected += x[i] * i;
    }
    EXPECT_EQ(weighted.async<std::uint64_t>(queue_of(state()), mem_of(device_x), n).get(), expected)
        << n;
  }
}

TEST_P(generic, takes_structs_of_an_odd_size_and_keeps_several_runs_apart) {
  const auto extent = built(
      {"triple", "int2", "return (int2)(INT_MAX, INT_MIN);", "return (int2)(value.c);",
       "return (int2)(min(a.x, b.x), max(a.y, b.y));", "typedef struct { int a, b, c; } triple;"});
  const auto x = random_input<std::int32_t>(3 * 50'000, 2);
  const auto device_x = state().upload(x);
  using range = std::array<std::int32_t, 2>;
  std::vector<std::pair<std::future<range>, range>> runs;
  range so_far = {x[2], x[2]};
  for (std::size_t n = 1; n <= x.size() / 3; ++n) {
    so_far = {std::min(so_far[0], x[3 * n - 1]), std::max(so_far[1], x[3 * n - 1])};
    if (n % 9973 == 1) {
      runs.emplace_back(extent.async<range>(queue_of(state()), mem_of(device_x), n), so_far);
    }
  }
  for (auto& [found, expected] : runs) {
    EXPECT_EQ(found.get(), expected);
  }
}

TEST_P(generic, returns_before_its_wait_list_is_done_and_runs_after_it) {
  const auto sum = built({"int", "int", "return 0;", "return value;", "return a + b;"});
  const auto x = state().upload(std::vector<std::int32_t>(1000, 3));
  const auto result = poisoned<std::int32_t>(state(), 1);
  cl_event gate = clCreateUserEvent(context_of(state()), nullptr);
  cl_event done = nullptr;
  sum.enqueue(queue_of(state()), mem_of(x), x.size(), mem_of(result), {&gate, 1}, &done);
  clFlush(queue_of(state()));
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  cl_int status = CL_COMPLETE;
  clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status, nullptr);
  EXPECT_GT(status, CL_RUNNING);

  clSetUserEventStatus(gate, CL_COMPLETE);
  EXPECT_EQ(clWaitForEvents(1, &done), CL_SUCCESS);
  EXPECT_EQ(result.get(0), 3000);
  clReleaseEvent(done);
  clReleaseEvent(gate);
}

TEST_P(generic, refuses_what_it_cannot_do) {
  EXPECT_THROW(built({"int", "short", "return 0;", "return value;", "return a + b;"}),
               std::invalid_argument);
  EXPECT_THROW(built({"int", "int", "return 0;", "return nonsense;", "return a + b;"}),
               std::runtime_error);
  const auto sum = built({"int", "int", "return 0;", "return value;", "return a + b;"});
  const auto x = poisoned<std::int32_t>(state(), 8);
  EXPECT_THROW(sum.enqueue(queue_of(state()), mem_of(x), 9, mem_of(x)), std::length_error);
  EXPECT_THROW((void)sum.async<double>(queue_of(state()), mem_of(x), 8), std::invalid_argument);
}

// It chooses its own path, by the device.
INSTANTIATE_TEST_SUITE_P(path, generic, testing::Values(kernel_path::gpu), path_name);

}  // namespace
}  // namespace clperf
