#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <fstream>
#include <limits>
#include <optional>

#include "clperf/backend.hpp"
#include "clperf/parallel.hpp"
#include "host/cgroups.hpp"
#include "host/host.hpp"

namespace clperf {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20U;

std::atomic<std::size_t> staggered = 0;

// Successive allocations start at different offsets into their first page. Otherwise the same
// index of every array falls into the same cache set.
std::size_t next_stagger() {
  constexpr std::size_t step = 17 * std::size_t{4096} + 1024;
  constexpr std::size_t places = 8;
  return staggered++ % places * step;
}

class host_block final : public memory {
 public:
  host_block(void* address, std::shared_ptr<void> owner)
      : data_(static_cast<std::byte*>(address)), owner_(std::move(owner)) {}

  void write(std::size_t offset, const void* from, std::size_t bytes) override {
    std::memcpy(data_ + offset, from, bytes);
  }
  void read(std::size_t offset, void* to, std::size_t bytes) override {
    std::memcpy(to, data_ + offset, bytes);
  }
  void copy(memory& source, std::size_t bytes) override { source.read(0, data_, bytes); }
  void fill(std::uint32_t word, std::size_t bytes) override {
    std::fill_n(static_cast<std::uint32_t*>(handle()), bytes / sizeof(word), word);
  }
  void* handle() override { return data_; }

 private:
  std::byte* data_;
  std::shared_ptr<void> owner_;
};

class host final : public backend {
 public:
  std::shared_ptr<memory> allocate(std::size_t bytes) override { return allocate_on_host(bytes); }
  std::shared_ptr<memory> allocate_plain(std::size_t bytes) override {
    return allocate_on_host(bytes, false);
  }
  std::uint64_t capacity() override { return available_host_bytes(); }
  void wait() override {}

  void evict_cache() override {
    constexpr std::size_t line = 64;
    const std::size_t bytes = eviction_bytes(std::max(0L, sysconf(_SC_LEVEL3_CACHE_SIZE)));
    if (!ballast_) {
      ballast_.emplace(bytes);
      std::memset(ballast_->data(), 1, bytes);
    }
    parallel_for(bytes / line, [&](std::size_t begin, std::size_t end) {
      const volatile std::byte* lines = ballast_->data();
      for (std::size_t i = begin; i < end; ++i) {
        [[maybe_unused]] const std::byte touched = lines[i * line];
      }
    });
  }

 private:
  std::optional<host_pages> ballast_;
};

}  // namespace

void restart_stagger() { staggered = 0; }

host_pages::host_pages(std::size_t bytes, bool listed)
    : size_(bytes),
      mapped_bytes_(bytes + 3 * huge_page),
      mapping_(mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                    0)) {
  if (mapping_ == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    throw unsupported(fmt::format("the host refused {} bytes of memory", bytes));
  }
  madvise(mapping_, mapped_bytes_, MADV_HUGEPAGE);
  void* aligned = mapping_;
  std::size_t room = mapped_bytes_;
  data_ = static_cast<std::byte*>(std::align(huge_page, bytes, aligned, room)) + next_stagger();
  if (listed) {
    all().push_back(this);
  }
}

host_pages::~host_pages() {
  std::erase(all(), this);
  munmap(mapping_, mapped_bytes_);
}

std::vector<const host_pages*>& host_pages::all() {
  static std::vector<const host_pages*> live;
  return live;
}

std::shared_ptr<memory> memory_at(void* address, std::shared_ptr<void> owner) {
  return std::make_shared<host_block>(address, std::move(owner));
}

std::shared_ptr<memory> allocate_on_host(std::size_t bytes, bool listed) {
  const auto pages = std::make_shared<host_pages>(bytes, listed);
  return memory_at(pages->data(), pages);
}

std::uint64_t available_host_bytes() {
  std::uint64_t available = std::numeric_limits<std::uint64_t>::max();
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    if (std::uint64_t kibibytes = 0; word == "MemAvailable:" && meminfo >> kibibytes) {
      available = kibibytes * 1024;
    }
  }
  return std::min(available, cgroup_memory_left());
}

std::size_t eviction_bytes(std::uint64_t cache_bytes) {
  // The report cannot be trusted alone: NVIDIA's driver says 4 MiB where the L2 holds 50 MB.
  constexpr std::uint64_t least = std::uint64_t{256} << 20U;
  return std::max(least, 4 * cache_bytes);
}

std::unique_ptr<backend> host_backend(const device_info& /*device*/) {
  return std::make_unique<host>();
}

}  // namespace clperf
