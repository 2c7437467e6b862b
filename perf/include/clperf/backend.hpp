#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "clperf/buffer.hpp"
#include "clperf/device.hpp"
#include "clperf/perf_timer.hpp"

namespace clperf {

/// Where a variant keeps its buffers and does its work: OpenCL, the host, or a peer's runtime.
class backend : public device_clock {
 public:
  /// Throws `unsupported` if the allocation does not fit.
  virtual std::shared_ptr<memory> allocate(std::size_t bytes) = 0;
  /// As a program would allocate in the course of its work: with nothing placed or touched.
  virtual std::shared_ptr<memory> allocate_plain(std::size_t bytes) { return allocate(bytes); }
  /// The bytes that all of a case's buffers may take together.
  virtual std::uint64_t capacity() = 0;
  virtual void evict_cache() = 0;
  /// Keeps the device busy while a trial's commands are enqueued. Device time then leaves out the
  /// wait for an idle device to start, and host time includes the hold.
  virtual void hold_each_trial() {}
};

/// Throws `unsupported` if the backend cannot work with this device.
using backend_factory = std::unique_ptr<backend> (*)(const device_info& device);

std::unique_ptr<backend> opencl_backend(const device_info& device);
std::unique_ptr<backend> host_backend(const device_info& device);

/// How much to read to evict a cache that is reported as `cache_bytes`.
std::size_t eviction_bytes(std::uint64_t cache_bytes);

}  // namespace clperf
