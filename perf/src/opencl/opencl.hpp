#pragma once

#include <memory>
#include <string>

#include "clperf/backend.hpp"
#include "clperf/image.hpp"
#include "clperf/kernel.hpp"

namespace clperf {

/// What the OpenCL backend offers beyond `backend`. Boost.Compute stays behind this interface.
class opencl : public backend {
 public:
  /// Throws with the build log if the source does not compile.
  virtual std::shared_ptr<program> build(const std::string& name, const std::string& source,
                                         const std::string& options) = 0;
  virtual std::shared_ptr<memory> allocate_pinned(std::size_t bytes) = 0;
  virtual std::shared_ptr<memory> allocate_image(const image_format& format) = 0;
  /// At most one side is host memory.
  virtual void enqueue_copy(memory& from, memory& to, std::size_t bytes) = 0;
  /// Hands out the queue. Commands can then come from anywhere, so spans are timed by markers.
  virtual void* share_queue() = 0;
  virtual void* context() = 0;
  /// See `state::enqueue`.
  virtual void enqueue(const std::function<void(void*, void*)>& command) = 0;
  /// A part of a buffer. `offset` is a multiple of 4096.
  virtual std::shared_ptr<memory> part_of(const std::shared_ptr<memory>& whole, std::size_t offset,
                                          std::size_t bytes) = 0;
};

}  // namespace clperf
