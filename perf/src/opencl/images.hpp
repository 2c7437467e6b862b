#pragma once

#include <memory>

#include "clperf/buffer.hpp"
#include "clperf/image.hpp"
#include "opencl/opencl_queue.hpp"

namespace clperf {

/// An image whose bytes are its rows, one after another. It can `copy` from a buffer. Throws
/// `unsupported` if the device has no such image.
std::shared_ptr<memory> make_image(std::shared_ptr<timed_queue> queue, const image_format& format,
                                   bool on_host);

}  // namespace clperf
