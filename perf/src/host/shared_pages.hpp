#pragma once

#include <cstddef>

#include <string>
#include <vector>

namespace clperf {

/// Lets the two sides of a comparison exchange their physical memory.
///
/// Which pages a process happens to get changes a memory-bound kernel's speed by 10% and more, for
/// as long as the process lives. While this object exists, every `host_pages` that existed before
/// it keeps its address and contents but lies in `file`, which the other side can take over later.
class shared_pages {
 public:
  /// Throws if `file` cannot be mapped or is too short.
  explicit shared_pages(const std::string& file);
  /// Puts private memory, with the same contents, back at the addresses.
  ~shared_pages();
  shared_pages(const shared_pages&) = delete;
  shared_pages& operator=(const shared_pages&) = delete;

 private:
  struct region {
    std::byte* address;
    std::size_t bytes;
    void* aside;
  };

  void restore();

  std::vector<region> regions_;
};

}  // namespace clperf
