#pragma once

#include <boost/compute/program.hpp>
#include <memory>
#include <string>

#include "clperf/kernel.hpp"
#include "opencl/opencl_queue.hpp"

namespace clperf {

/// Throws with the build log, in which `name` stands for the source.
boost::compute::program build_program(const boost::compute::context& context,
                                      const boost::compute::device& device, const std::string& name,
                                      const std::string& source, const std::string& options);

/// A program whose kernels launch on `queue`.
std::shared_ptr<program> program_on(std::shared_ptr<timed_queue> queue,
                                    boost::compute::program built);

}  // namespace clperf
