#include "host/code_pages.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace clperf {
namespace {

// Copying more would take longer than the trials of a process.
constexpr std::size_t most_moved_bytes = std::size_t{32} << 20U;

// Both sides of a comparison run the system's libraries from the same pages already.
bool belongs_to_system(std::string_view file) {
  return file.starts_with("/lib") || file.starts_with("/usr/lib") || file.starts_with("linux-");
}

// One mremap swaps the copy in, so threads may go on running the code, as this one does.
void replace_by_copy(void* code, std::size_t bytes) {
  void* copy = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (copy == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    return;
  }
  std::memcpy(copy, code, bytes);
  __builtin___clear_cache(static_cast<char*>(copy), static_cast<char*>(copy) + bytes);
  if (mprotect(copy, bytes, PROT_READ | PROT_EXEC) != 0 ||
      mremap(copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, code) != code) {
    munmap(copy, bytes);
  }
}

// The loader's lock is held meanwhile, so a driver cannot unload the kernel that is being copied.
int move_code_of(dl_phdr_info* file, std::size_t /*size*/, void* /*data*/) {
  if (belongs_to_system(file->dlpi_name)) {
    return 0;
  }
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  for (const auto& segment : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
    if (segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_X) &&
        segment.p_memsz <= most_moved_bytes) {
      const std::uintptr_t begin = file->dlpi_addr + segment.p_vaddr;
      const std::size_t lead = begin % page;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      auto* first_page = reinterpret_cast<void*>(begin - lead);
      replace_by_copy(first_page, (lead + segment.p_memsz + page - 1) / page * page);
    }
  }
  return 0;
}

}  // namespace

void move_code_to_private_pages() { dl_iterate_phdr(move_code_of, nullptr); }

}  // namespace clperf
