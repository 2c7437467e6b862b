#include "opencl/busy_kernel.hpp"

#include <boost/compute/platform.hpp>

#include "opencl/devices.hpp"
#include "opencl/opencl_program.hpp"

namespace clperf {
namespace {

constexpr const char* source = R"(
kernel void stay_busy(global unsigned* word, unsigned steps) {
  unsigned x = steps;
  for (unsigned i = 0; i < steps; ++i) x = (x ^ (x >> 7)) * 2654435761U;
  *word = x;
})";

// PoCL reads Clang's declarations of all the built-in functions even for a program that it has
// cached, which is a fifth of a short case's time. This kernel calls none of them.
const char* options_for(const boost::compute::device& device) {
  return is_pocl(device.platform().name()) ? "-D_OPENCL_H_" : "";
}

}  // namespace

busy_kernel::busy_kernel(const boost::compute::command_queue& queue)
    : queue_(queue),
      word_(queue.get_context(), sizeof(cl_uint)),
      kernel_(build_program(queue.get_context(), queue.get_device(), "the busy kernel", source,
                            options_for(queue.get_device()))
                  .create_kernel("stay_busy")) {}

boost::compute::event busy_kernel::launch(cl_uint steps) {
  kernel_.set_args(word_.get(), steps);
  return queue_.enqueue_1d_range_kernel(kernel_, 0, 1, 1);
}

}  // namespace clperf
