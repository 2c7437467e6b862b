#include <gtest/gtest.h>

#include "clperf/perf_timer.hpp"

namespace clperf {
namespace {

using times = std::vector<nanoseconds>;
constexpr nanoseconds ms = 1'000'000;

// A device on which queued work passes only while the host waits, and the host's clock with it.
class timer_test : public testing::Test, public device_clock {
 public:
  void wait() override { now += std::exchange(queued, 0); }
  void end() override { span = queued; }
  std::optional<nanoseconds> elapsed() override { return reported.value_or(span); }

  std::string test_clock() override {
    ++clock_tests;
    return clock_fault;
  }

  void trial(nanoseconds length) {
    timer.start();
    queued = length;
    timer.stop();
  }

  nanoseconds now = 0;
  nanoseconds queued = 0;
  nanoseconds span = 0;
  std::optional<nanoseconds> reported;
  std::string clock_fault;
  int clock_tests = 0;
  perf_timer timer{this, [this] { return now; }};
};

TEST_F(timer_test, includes_completion_but_not_earlier_work) {
  queued = 1000;
  timer.start();
  now += 5;
  queued = 70;
  timer.stop();
  EXPECT_EQ(timer.samples(), times{75});
  EXPECT_EQ(timer.device_samples(), times{70});
  EXPECT_EQ(timer.clock_warning(), "");
}

TEST_F(timer_test, summarises_its_trials) {
  for (const nanoseconds length : {30, 10, 50, 20}) {
    trial(length);
  }
  EXPECT_EQ(timer.trials(), 4);
  EXPECT_EQ(timer.min_time(), 10);
  EXPECT_EQ(timer.max_time(), 50);
  EXPECT_EQ(timer.last_time(), 20);
  EXPECT_EQ(timer.percentile(50), 25);
  EXPECT_THROW(static_cast<void>(timer.percentile(101)), std::invalid_argument);
  timer.clear();
  EXPECT_THROW(static_cast<void>(timer.min_time()), std::logic_error);
  EXPECT_THROW(timer.stop(), std::logic_error);
}

TEST_F(timer_test, leaves_warm_up_and_resets_out_of_a_fixed_count) {
  int runs = 0;
  int resets = 0;
  int runs_before_poison = 0;
  timer.run({.timed = [&] { queued = runs++ == 0 ? 300 * ms : ms; },
             .reset =
                 [&] {
                   queued = 9 * ms;
                   ++resets;
                 },
             .before_last = [&] { runs_before_poison = runs; },
             .trials = 5});
  EXPECT_EQ(timer.samples(), times(5, ms));
  EXPECT_EQ(resets, runs);
  EXPECT_EQ(runs_before_poison, runs - 1);
}

TEST_F(timer_test, stops_once_the_minimum_has_settled) {
  nanoseconds length = 6 * ms;
  timer.run({.timed = [&] { queued = length = std::max(length - ms / 10, 2 * ms); }});
  EXPECT_EQ(timer.min_time(), 2 * ms);
  EXPECT_LT(timer.trials(), 100);
}

TEST_F(timer_test, stops_at_the_budget_while_the_minimum_still_falls) {
  nanoseconds length = 100 * ms;
  timer.run({.timed = [&] { queued = length -= length / 100; }, .budget = 1000 * ms});
  EXPECT_FALSE(timer.settled());
  EXPECT_EQ(timer.trials(), 12);
}

TEST_F(timer_test, a_batch_ignores_an_interrupted_run) {
  const times lengths = {10, 9000, 12, 11, 13, 9};
  std::size_t run = 0;
  timer.run_trial({.timed = [&] { queued = lengths[run++]; }, .batch = lengths.size()});
  EXPECT_EQ(timer.samples(), times{11});
  EXPECT_EQ(timer.batch_means(), times{1509});
}

TEST_F(timer_test, drops_device_times_that_are_zero_backwards_or_too_long) {
  for (const nanoseconds claimed : {nanoseconds{0}, -ms, 2 * ms}) {
    timer.clear();
    reported = claimed;
    trial(ms);
    EXPECT_TRUE(timer.device_samples().empty()) << claimed;
    EXPECT_NE(timer.clock_warning().find(std::to_string(claimed)), std::string::npos);
  }
}

TEST_F(timer_test, trusts_a_clock_that_moves_with_most_of_each_trial) {
  clock_fault = "stuck";
  trial(ms);
  trial(2 * ms);
  EXPECT_EQ(timer.device_samples(), (times{ms, 2 * ms}));
  EXPECT_EQ(clock_tests, 0);
}

TEST_F(timer_test, tests_a_clock_that_stands_still_or_sees_little) {
  clock_fault = "stuck";
  for (const times& claims : {times{900, 900}, times{100, 110}, times{1}}) {
    timer.clear();
    for (const nanoseconds claimed : claims) {
      reported = claimed;
      trial(1000);
    }
    EXPECT_EQ(timer.device_samples(), times{}) << claims[0];
    EXPECT_EQ(timer.clock_warning(), "stuck; device times are left out");
  }
  EXPECT_EQ(clock_tests, 1);
}

TEST_F(timer_test, keeps_the_times_of_a_short_trial_once_the_clock_has_passed) {
  reported = 100;
  trial(1000);
  EXPECT_EQ(timer.device_samples(), times{100});
  EXPECT_EQ(clock_tests, 1);
}

TEST_F(timer_test, warns_when_the_device_clock_misses_most_of_the_work) {
  reported = ms;
  trial(50 * ms);
  EXPECT_NE(timer.clock_warning().find("saw only"), std::string::npos);
}

}  // namespace
}  // namespace clperf
