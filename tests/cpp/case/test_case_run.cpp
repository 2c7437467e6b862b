#include "bench.hpp"

namespace clperf {
namespace {

record run_on(const device_info& device, const std::function<void(state&)>& body,
              element_type type = type_of<float>) {
  return run_body(
      body, [](options&) {}, opencl_backend, device, type);
}

double one(std::size_t /*index*/) { return 1; }

TEST(run_case, a_workload_that_does_not_verify_is_broken) {
  const record result = run_body([](state& state) { state.measure([] {}); });
  EXPECT_EQ(result.outcome, outcome::broken);
  EXPECT_EQ(result.message, "the workload never called verify");
}

TEST(run_case, a_file_is_built_once_unless_the_build_is_timed) {
  const record result = run_on(test_device(), [](state& state) {
    const auto first = state.program("launch");
    EXPECT_EQ(state.program("launch"), first);
    EXPECT_NE(state.program("launch", {{"OTHER", "1"}}), first);
    std::shared_ptr<program> timed = first;
    state.measure([&] { timed = state.program("launch"); });
    EXPECT_NE(timed, first);
    throw unsupported("all was checked");
  });
  EXPECT_EQ(result.message, "all was checked");
}

TEST(run_case, verifying_before_measuring_is_broken) {
  const record result = run_body([](state& state) { state.verify(state.output<float>(1), one); });
  EXPECT_EQ(result.outcome, outcome::broken);
}

TEST(run_case, work_that_stops_writing_after_its_first_run_is_wrong) {
  const record result = run_body([](state& state) {
    const auto y = state.output<float>(1);
    int runs = 0;
    state.measure([&] { *y.data<float>() = runs++ == 0 ? 1 : *y.data<float>(); });
    state.verify(y, one);
  });
  EXPECT_EQ(result.outcome, outcome::wrong);
}

TEST(run_case, an_in_place_buffer_is_restored_before_each_trial) {
  const record result = run_body([](state& state) {
    const auto y = state.in_place(std::vector<float>{0});
    state.measure([&] { *y.data<float>() += 1; });
    state.verify(y, one);
  });
  EXPECT_EQ(result.outcome, outcome::ok) << result.message;
  EXPECT_EQ(result.samples.size(), 3);
}

TEST(run_case, a_device_without_fp64_skips_double_only) {
  device_info device = test_device();
  device.fp64 = false;
  const auto body = [](state& state) {
    const auto y = state.upload(std::vector<float>{1});
    state.measure([] {});
    state.verify(y, one);
  };
  EXPECT_EQ(run_on(device, body, type_of<double>).outcome, outcome::skipped);
  EXPECT_EQ(run_on(device, body).outcome, outcome::ok);
}

TEST(run_case, a_byte_count_that_overflows_is_skipped) {
  const record result = run_body([](state& state) { state.output<float>(std::size_t{1} << 62U); });
  EXPECT_EQ(result.outcome, outcome::skipped);
}

}  // namespace
}  // namespace clperf
