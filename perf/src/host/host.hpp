// The host's memory and processors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "clperf/buffer.hpp"

namespace clperf {

/// Zeroed memory on huge pages where the kernel grants them. With small pages, each process gets
/// its own pattern of cache conflicts, and so its own speed.
class host_pages {
 public:
  /// Throws `unsupported` if the memory is refused.
  /// Pages that may go before the case ends must not be `listed`.
  explicit host_pages(std::size_t bytes, bool listed = true);
  ~host_pages();
  host_pages(const host_pages&) = delete;
  host_pages& operator=(const host_pages&) = delete;

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// The listed ones, oldest first. Only the workload's thread may make or destroy one.
  static std::vector<const host_pages*>& all();

 private:
  std::size_t size_;
  std::size_t mapped_bytes_;
  void* mapping_;
  std::byte* data_;
};

/// Places the next `host_pages` as it would the first of a process.
void restart_stagger();

/// `memory` at a host address, which stays valid while `owner` lives.
std::shared_ptr<memory> memory_at(void* address, std::shared_ptr<void> owner);
std::shared_ptr<memory> allocate_on_host(std::size_t bytes, bool listed = true);

/// What can still be allocated without swapping or passing the cgroup's limit.
std::uint64_t available_host_bytes();

/// Limits PoCL and llvmpipe to `threads` workers. Call it before the first OpenCL call.
void limit_threads(std::size_t threads);

/// Confines every thread of the process to some processors, until it is destroyed.
class pinning {
 public:
  /// Takes `count` allowed processors. Place 0 has the last ones, since the first serves most
  /// interrupts. Place 1 has those before them, and so on, round and round.
  explicit pinning(std::size_t count, std::size_t place = 0);
  ~pinning();
  pinning(const pinning&) = delete;
  pinning& operator=(const pinning&) = delete;

  [[nodiscard]] const std::vector<int>& cpus() const { return cpus_; }

 private:
  std::vector<int> allowed_;
  std::vector<int> cpus_;
};

}  // namespace clperf
