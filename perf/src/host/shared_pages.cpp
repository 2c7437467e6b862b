#include "host/shared_pages.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>

#include "host/host.hpp"

namespace clperf {
namespace {

void* mapped(void* result) {
  if (result == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    throw std::runtime_error(fmt::format("cannot share memory: {}", std::strerror(errno)));
  }
  return result;
}

}  // namespace

shared_pages::shared_pages(const std::string& file) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const int descriptor = open(file.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) {
    throw std::runtime_error(fmt::format("cannot open {}: {}", file, std::strerror(errno)));
  }
  try {
    const off_t file_bytes = lseek(descriptor, 0, SEEK_END);
    off_t offset = 0;
    for (const host_pages* pages : host_pages::all()) {
      const std::size_t lead = reinterpret_cast<std::uintptr_t>(pages->data()) % page;
      std::byte* address = pages->data() - lead;
      const std::size_t bytes = (lead + pages->size() + page - 1) / page * page;
      if (offset + static_cast<off_t>(bytes) > file_bytes) {
        throw std::runtime_error(fmt::format("{} is too short to hold the buffers", file));
      }
      // The private pages wait aside, so that coming back needs no new memory.
      void* room = mapped(mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
      regions_.push_back(
          {address, bytes,
           mapped(mremap(address, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, room))});
      mapped(mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                  descriptor, offset));
      std::memcpy(address, regions_.back().aside, bytes);
      offset += static_cast<off_t>(bytes);
    }
  } catch (...) {
    restore();
    close(descriptor);
    throw;
  }
  close(descriptor);
}

shared_pages::~shared_pages() {
  for (const region& each : regions_) {
    std::memcpy(each.aside, each.address, each.bytes);
  }
  restore();
}

void shared_pages::restore() {
  for (const region& each : regions_) {
    mremap(each.aside, each.bytes, each.bytes, MREMAP_MAYMOVE | MREMAP_FIXED, each.address);
  }
}

}  // namespace clperf
