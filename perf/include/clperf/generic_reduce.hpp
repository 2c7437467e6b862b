// A reduction whose steps are the caller's OpenCL C. It needs no `state`, and works on any queue.
#pragma once

#include <CL/cl.h>

#include <cstddef>
#include <future>
#include <memory>
#include <span>
#include <string>

#include "clperf/errors.hpp"

namespace clperf {

/// Computes combine(initialize(), transform(x[0], 0), transform(x[1], 1), ...) in one launch, or
/// in two on a device whose work-groups cannot order their writes.
/// `combine` must be associative and commutative, and `initialize` its identity.
class generic_reduce {
 public:
  struct steps {
    /// OpenCL C types. The output's size must be a multiple of 4 bytes.
    std::string input;
    std::string output;
    /// The body of `output initialize(void)`.
    std::string initialize;
    /// The body of `output transform(input value, ulong index)`.
    std::string transform;
    /// The body of `output combine(output a, output b)`.
    std::string combine;
    /// What the others need, such as a struct.
    std::string declarations{};
  };

  /// Builds the kernel, or throws with the build log. A `generic_reduce.cl` in `kernel_dir`
  /// replaces the built-in one.
  generic_reduce(cl_context context, cl_device_id device, const steps& bodies,
                 const std::string& kernel_dir = {});

  /// Returns at once. The reduction of the first `count` elements runs after `wait_list`, and
  /// after this object's previous one, and writes to the start of `result`. As in OpenCL, `done`
  /// receives an event unless it is null. One thread at a time may use an object and its copies.
  void enqueue(cl_command_queue queue, cl_mem input, std::size_t count, cl_mem result,
               std::span<const cl_event> wait_list = {}, cl_event* done = nullptr) const;

  /// The same, with the result brought to the host. Output is the output type's twin in C++.
  template <typename Output>
  [[nodiscard]] std::future<Output> async(cl_command_queue queue, cl_mem input, std::size_t count,
                                          std::span<const cl_event> wait_list = {}) const {
    auto fetch = start(queue, input, count, wait_list, sizeof(Output));
    return std::async(std::launch::deferred, [fetch = std::move(fetch)] {
      Output value{};
      fetch(&value);
      return value;
    });
  }

 private:
  struct implementation;

  /// Returns what waits for the result and copies it out.
  std::function<void(void*)> start(cl_command_queue queue, cl_mem input, std::size_t count,
                                   std::span<const cl_event> wait_list, std::size_t bytes) const;

  std::shared_ptr<implementation> built_;
};

}  // namespace clperf
