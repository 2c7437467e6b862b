#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace clperf {

using nanoseconds = std::int64_t;

/// Something that enqueues or performs work.
using work = std::function<void()>;

/// The asynchronous side of a trial.
class device_clock {
 public:
  virtual ~device_clock() = default;
  /// Blocks until everything enqueued so far has completed.
  virtual void wait() = 0;
  /// Opens a span on an idle device.
  virtual void begin() {}
  /// Closes the span after the last command, without blocking.
  virtual void end() {}
  /// First command's start to last command's end, after `wait`. Empty without a device clock.
  virtual std::optional<nanoseconds> elapsed() { return std::nullopt; }
  /// Times long work of its own by both clocks. Returns how they disagree, or nothing.
  virtual std::string test_clock() { return {}; }
};

/// What `perf_timer::run` repeats, and for how long.
struct trial_plan {
  work timed{};
  work reset{};        ///< Untimed, before every run of `timed`.
  work before_last{};  ///< Untimed, once, ahead of the last trial's reset.
  /// Untimed, around each trial that is kept.
  work before_trial{};
  work after_trial{};
  /// 0 stops when the minimum has settled or the budget is spent.
  std::size_t trials = 0;
  nanoseconds budget = 1'000'000'000;
  /// Runs to a trial, each timed alone. The trial's time is their interquartile mean.
  std::size_t batch = 1;
};

/// Times trials by the host clock, completion included, and by the device's clock if there is one.
class perf_timer {
 public:
  using nanosecond_type = nanoseconds;
  using host_clock = std::function<nanoseconds()>;

  static nanoseconds steady_now();

  /// `device` must outlive the timer.
  explicit perf_timer(device_clock* device = nullptr, host_clock now = steady_now);

  void start();
  void stop();
  void clear();

  [[nodiscard]] std::size_t trials() const { return host_.size(); }
  /// These four throw std::logic_error before the first trial.
  [[nodiscard]] nanoseconds last_time() const;
  [[nodiscard]] nanoseconds min_time() const { return percentile(0); }
  [[nodiscard]] nanoseconds max_time() const { return percentile(100); }
  /// Linear interpolation between ranks; `percent` is in [0, 100].
  [[nodiscard]] nanoseconds percentile(double percent) const {
    return percentile_of(host_, percent);
  }
  static nanoseconds percentile_of(const std::vector<nanoseconds>& samples, double percent);

  [[nodiscard]] const std::vector<nanoseconds>& samples() const { return host_; }
  /// The plain mean of each batch that `run_trial` ran, by the host clock. A stall shows in these.
  [[nodiscard]] const std::vector<nanoseconds>& batch_means() const { return batch_means_; }
  /// One a trial, or none at all if the device clock is absent, contradicts the host's, or has
  /// not been shown to follow it.
  [[nodiscard]] std::vector<nanoseconds> device_samples() const;
  /// How the two clocks contradict each other; empty if they agree.
  [[nodiscard]] std::string clock_warning() const;

  /// Warm-up, then trials until the plan says stop.
  void run(const trial_plan& plan);

  /// The steps of `run`, for a caller that paces the trials itself. These two keep no sample,
  /// and return the host time of their fastest run.
  nanoseconds warm_up(const trial_plan& plan);
  nanoseconds run_untimed(const trial_plan& plan);
  void run_trial(const trial_plan& plan);
  /// Whether the later half of the trials has left the minimum where it was.
  [[nodiscard]] bool settled() const;
  [[nodiscard]] bool budget_spent(const trial_plan& plan) const;

 private:
  [[nodiscard]] std::string device_clock_fault() const;
  [[nodiscard]] bool trials_vouch_for_clock() const;

  device_clock* device_;
  host_clock now_;
  std::optional<nanoseconds> started_;
  nanoseconds spent_ = 0;
  std::vector<nanoseconds> host_;
  std::vector<nanoseconds> batch_means_;
  std::vector<nanoseconds> on_device_;
  mutable std::optional<std::string> clock_test_;
};

}  // namespace clperf
