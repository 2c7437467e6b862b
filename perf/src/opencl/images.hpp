#pragma once

#include <memory>

#include "clperf/buffer.hpp"
#include "clperf/image.hpp"
#include "opencl/opencl_queue.hpp"

namespace clperf {

/// Oclgrind takes an image that was written through OpenCL for uninitialised, so a simulator's is
/// written in the host's memory that it is made from.
enum class image_home { device, host, simulator };

/// An image whose bytes are its rows, one after another. It can `copy` from a buffer. Throws
/// `unsupported` if the device has no such image.
std::shared_ptr<memory> make_image(std::shared_ptr<timed_queue> queue, const image_format& format,
                                   image_home home);

}  // namespace clperf
