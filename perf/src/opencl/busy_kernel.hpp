#pragma once

#include <boost/compute/buffer.hpp>
#include <boost/compute/command_queue.hpp>
#include <boost/compute/kernel.hpp>

namespace clperf {

/// Keeps one work-item busy, for a time in proportion to a number of steps, and writes one word.
class busy_kernel {
 public:
  explicit busy_kernel(const boost::compute::command_queue& queue);

  boost::compute::event launch(cl_uint steps);

 private:
  boost::compute::command_queue queue_;
  boost::compute::buffer word_;
  boost::compute::kernel kernel_;
};

}  // namespace clperf
