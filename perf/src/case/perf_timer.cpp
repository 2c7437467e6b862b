#include "clperf/perf_timer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace clperf {
namespace {

// The first run compiles and faults pages in; this much more lets clocks and predictors catch up.
constexpr nanoseconds warm_up_time = 3'000'000;
constexpr std::size_t most_warm_up_runs = 100;

// A minimum has settled when the later half of the trials improved it by under 1%. Fewer trials,
// or less time, than this can lie wholly inside one disturbance.
constexpr double settled_gain = 0.01;
constexpr std::size_t fewest_settled_trials = 20;
constexpr nanoseconds least_settled_time = 20'000'000;
constexpr std::size_t fewest_trials = 2;
constexpr std::size_t most_trials = 2000;

// Device time lies inside host time, give or take the two clocks' rates and ticks.
constexpr double clock_rate_slack = 1.05;
constexpr nanoseconds clock_tick_slack = 5'000;
// No launch takes this long, so a larger gap is work that the device clock missed.
constexpr nanoseconds longest_launch = 1'000'000;

// Replaces the last `count` samples by their interquartile mean, which ignores an interrupted run
// and, unlike a median, resolves less than one tick.
void merge_last(std::vector<nanoseconds>& samples, std::size_t count) {
  if (samples.size() < count) {
    return;
  }
  const auto first = samples.end() - static_cast<std::ptrdiff_t>(count);
  std::sort(first, samples.end());
  const auto cut = static_cast<std::ptrdiff_t>((count + 1) / 4);
  *first = std::accumulate(first + cut, samples.end() - cut, nanoseconds{0}) /
           (static_cast<nanoseconds>(count) - 2 * cut);
  samples.erase(first + 1, samples.end());
}

nanoseconds least(const std::vector<nanoseconds>& samples) {
  return *std::min_element(samples.begin(), samples.end());
}

void require_trials(const std::vector<nanoseconds>& samples) {
  if (samples.empty()) {
    throw std::logic_error("perf_timer has no trials yet");
  }
}

}  // namespace

nanoseconds perf_timer::steady_now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

perf_timer::perf_timer(device_clock* device, host_clock now)
    : device_(device), now_(std::move(now)) {}

void perf_timer::start() {
  if (device_ != nullptr) {
    device_->wait();
  }
  // In this order the device's span lies inside the host's, even if the thread is interrupted.
  started_ = now_();
  if (device_ != nullptr) {
    device_->begin();
  }
}

void perf_timer::stop() {
  if (!started_) {
    throw std::logic_error("perf_timer::stop was called without start");
  }
  if (device_ != nullptr) {
    device_->end();
    device_->wait();
  }
  host_.push_back(std::max<nanoseconds>(now_() - *started_, 1));
  started_.reset();
  if (const auto elapsed = device_ != nullptr ? device_->elapsed() : std::nullopt) {
    on_device_.push_back(*elapsed);
  }
}

void perf_timer::clear() {
  host_.clear();
  batch_means_.clear();
  on_device_.clear();
  started_.reset();
  spent_ = 0;
}

nanoseconds perf_timer::last_time() const {
  require_trials(host_);
  return host_.back();
}

nanoseconds perf_timer::percentile_of(const std::vector<nanoseconds>& samples, double percent) {
  if (std::isnan(percent) || percent < 0 || percent > 100) {
    throw std::invalid_argument(fmt::format("percentile {} is not in [0, 100]", percent));
  }
  require_trials(samples);
  auto sorted = samples;
  std::sort(sorted.begin(), sorted.end());
  const double rank = percent / 100 * static_cast<double>(sorted.size() - 1);
  const nanoseconds below = sorted[static_cast<std::size_t>(std::floor(rank))];
  const nanoseconds above = sorted[static_cast<std::size_t>(std::ceil(rank))];
  return below + std::llround((rank - std::floor(rank)) * static_cast<double>(above - below));
}

std::string perf_timer::device_clock_fault() const {
  if (on_device_.size() != host_.size()) {
    return fmt::format("the device clock timed {} of {} trials", on_device_.size(), host_.size());
  }
  for (std::size_t i = 0; i < host_.size(); ++i) {
    const double most = static_cast<double>(host_[i]) * clock_rate_slack + clock_tick_slack;
    if (on_device_[i] <= 0 || static_cast<double>(on_device_[i]) > most) {
      return fmt::format("the device clock gave {} ns for a trial of {} ns by the host clock",
                         on_device_[i], host_[i]);
    }
  }
  if (host_.empty() || trials_vouch_for_clock()) {
    return {};
  }
  if (!clock_test_) {
    clock_test_ = device_->test_clock();
  }
  return *clock_test_;
}

// In a short trial, a clock that is stuck or slow cannot be told from the cost of the launch.
bool perf_timer::trials_vouch_for_clock() const {
  const auto [shortest, longest] = std::ranges::minmax(on_device_);
  return (shortest < longest || trials() == 1) && 2 * shortest >= least(host_);
}

std::vector<nanoseconds> perf_timer::device_samples() const {
  return device_clock_fault().empty() ? on_device_ : std::vector<nanoseconds>{};
}

std::string perf_timer::clock_warning() const {
  if (on_device_.empty()) {
    return {};
  }
  if (const std::string fault = device_clock_fault(); !fault.empty()) {
    return fault + "; device times are left out";
  }
  if (least(host_) > 2 * least(on_device_) + longest_launch) {
    return fmt::format("the device clock saw only {} ns of a trial of {} ns by the host clock",
                       least(on_device_), least(host_));
  }
  return {};
}

nanoseconds perf_timer::run_untimed(const trial_plan& plan) {
  trial_plan once = plan;
  once.batch = 1;
  once.before_trial = once.after_trial = nullptr;
  perf_timer apart(device_, now_);
  apart.run_trial(once);
  return apart.last_time();
}

nanoseconds perf_timer::warm_up(const trial_plan& plan) {
  const nanoseconds began = now_();
  nanoseconds fastest = run_untimed(plan);
  const nanoseconds warmed = now_();
  if (warmed - began >= plan.budget) {
    return fastest;
  }
  for (std::size_t runs = 0; runs < most_warm_up_runs && now_() - warmed < warm_up_time; ++runs) {
    fastest = std::min(fastest, run_untimed(plan));
  }
  return fastest;
}

void perf_timer::run_trial(const trial_plan& plan) {
  const nanoseconds began = now_();
  if (plan.before_trial) {
    plan.before_trial();
  }
  nanoseconds total = 0;
  for (std::size_t i = 0; i < plan.batch; ++i) {
    if (plan.reset) {
      plan.reset();
    }
    start();
    plan.timed();
    stop();
    total += last_time();
  }
  batch_means_.push_back(total / static_cast<nanoseconds>(std::max<std::size_t>(plan.batch, 1)));
  if (plan.after_trial) {
    plan.after_trial();
  }
  merge_last(host_, plan.batch);
  merge_last(on_device_, plan.batch);
  spent_ += now_() - began;
}

bool perf_timer::settled() const {
  if (trials() < fewest_settled_trials || spent_ < least_settled_time) {
    return false;
  }
  const auto middle = host_.begin() + static_cast<std::ptrdiff_t>(trials() / 2);
  const auto earlier = static_cast<double>(*std::min_element(host_.begin(), middle));
  return static_cast<double>(least(host_)) > earlier * (1 - settled_gain);
}

bool perf_timer::budget_spent(const trial_plan& plan) const {
  return trials() >= most_trials || (trials() >= fewest_trials && spent_ >= plan.budget);
}

void perf_timer::run(const trial_plan& plan) {
  clear();
  warm_up(plan);
  while (plan.trials > 0 ? trials() + 1 < plan.trials : !settled() && !budget_spent(plan)) {
    run_trial(plan);
  }
  if (plan.before_last) {
    plan.before_last();
  }
  run_trial(plan);
}

}  // namespace clperf
