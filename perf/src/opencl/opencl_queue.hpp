#pragma once

#include <boost/compute/command_queue.hpp>
#include <optional>

#include "clperf/perf_timer.hpp"
#include "opencl/busy_kernel.hpp"

namespace clperf {

/// Throws an error that names `action` unless `status` is CL_SUCCESS.
void check_status(cl_int status, const std::string& action);

/// From now on, a device's queues share one context, which lasts as long as the process.
void keep_contexts();

/// An in-order queue that times the commands between `begin` and `end` as one span.
class timed_queue {
 public:
  explicit timed_queue(const boost::compute::device& device);

  /// For commands that are not part of a span.
  boost::compute::command_queue& raw() { return queue_; }

  /// Calls `command(queue, event)`, which returns an OpenCL status. `event` may be null.
  template <typename Command>
  void enqueue(const std::string& action, const Command& command) {
    check_status(command(queue_.get(), next_event()), action);
  }

  /// Times spans from marker to marker, for commands that do not come through `enqueue`.
  void use_markers() { markers_ = true; }

  /// Starts every span behind a busy kernel; see `backend::hold_each_trial`.
  void hold_each_span() { hold_.emplace(queue_); }

  void begin();
  void end();
  std::optional<nanoseconds> elapsed();

 private:
  cl_event* next_event();

  // A queue need not keep its context usable, and on Intel's CPU runtime it does not.
  boost::compute::context context_;
  boost::compute::command_queue queue_;
  std::optional<busy_kernel> hold_;
  boost::compute::event first_;
  boost::compute::event last_;
  bool markers_ = false;
  bool open_ = false;
  std::size_t commands_ = 0;
  std::size_t commands_before_ = 0;
};

}  // namespace clperf
