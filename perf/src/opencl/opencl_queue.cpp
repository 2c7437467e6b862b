#include "opencl/opencl_queue.hpp"

#include <fmt/core.h>

#include <map>

namespace clperf {

namespace compute = boost::compute;

namespace {

// Never destroyed, since the driver may have gone by then.
std::map<cl_device_id, compute::context>* kept_contexts = nullptr;

compute::context context_for(const compute::device& device) {
  return kept_contexts != nullptr ? kept_contexts->try_emplace(device.id(), device).first->second
                                  : compute::context(device);
}

}  // namespace

void keep_contexts() {
  if (kept_contexts == nullptr) {
    kept_contexts = new std::map<cl_device_id, compute::context>;
  }
}

void check_status(cl_int status, const std::string& action) {
  if (status != CL_SUCCESS) {
    throw std::runtime_error(fmt::format("{} failed: {} (OpenCL error {})", action,
                                         compute::opencl_error::to_string(status), status));
  }
}

timed_queue::timed_queue(const compute::device& device)
    : context_(context_for(device)),
      queue_(context_, device, compute::command_queue::enable_profiling) {}

void timed_queue::begin() {
  if (hold_) {
    // About 0.15 ms on a GPU, which is time to enqueue some tens of commands.
    constexpr cl_uint steps = 1U << 14U;
    hold_->launch(steps);
  }
  first_ = markers_ ? queue_.enqueue_marker() : compute::event();
  last_ = compute::event();
  commands_ = 0;
  open_ = true;
}

// An event can cost the device microseconds, so only the first command gets one, and the last,
// going by the length of the span before.
cl_event* timed_queue::next_event() {
  if (!open_ || markers_) {
    return nullptr;
  }
  if (++commands_ == 1) {
    return &first_.get();
  }
  if (commands_ < commands_before_) {
    return nullptr;
  }
  last_ = compute::event();
  return &last_.get();
}

void timed_queue::end() {
  if (markers_ || (commands_ > 1 && last_.get() == nullptr)) {
    last_ = queue_.enqueue_marker();
  } else if (commands_ == 1) {
    last_ = first_;
  }
  commands_before_ = commands_;
  open_ = false;
}

std::optional<nanoseconds> timed_queue::elapsed() {
  if (first_.get() == nullptr) {
    return std::nullopt;
  }
  check_status(std::min(last_.status(), CL_SUCCESS), "the timed work");
  cl_ulong start = 0;
  cl_ulong finish = 0;
  const auto read = [](const compute::event& event, cl_profiling_info moment, cl_ulong& time) {
    return clGetEventProfilingInfo(event.get(), moment, sizeof(time), &time, nullptr) == CL_SUCCESS;
  };
  if (!read(first_, markers_ ? CL_PROFILING_COMMAND_END : CL_PROFILING_COMMAND_START, start) ||
      !read(last_, CL_PROFILING_COMMAND_END, finish)) {
    return std::nullopt;
  }
  return static_cast<nanoseconds>(finish - start);
}

}  // namespace clperf
