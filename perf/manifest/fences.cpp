#include "fences.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <vector>

#include "clperf/opencl.hpp"
#include "host/host.hpp"

namespace clperf {
namespace {

// As far as a 32-bit index reaches into 16-byte elements.
constexpr std::ptrdiff_t reach = std::ptrdiff_t{1} << 36U;
constexpr std::size_t buffer_alignment = 128;
// Each can split a mapping in three, and Linux allows 65,530 mappings.
constexpr int most_faults = 8192;
constexpr unsigned seconds_to_run = 3;
constexpr int exit_broken = 4;

struct fence {
  std::byte* pages;
  std::size_t page_bytes;
  std::byte* begin;
  std::byte* end;
  std::int64_t* reached;
};

std::vector<fence> fences;
std::atomic<int> faults;
std::atomic<bool> touched;
const std::size_t page_size = sysconf(_SC_PAGESIZE);

void raise_to(std::int64_t& slot, std::int64_t value) {
  const std::atomic_ref<std::int64_t> shared(slot);
  for (std::int64_t old = shared; old < value && !shared.compare_exchange_weak(old, value);) {
  }
}

void on_fault(int number, siginfo_t* fault, void* /*context*/) {
  auto* address = static_cast<std::byte*>(fault->si_addr);
  for (const fence& each : fences) {
    const std::ptrdiff_t offset = address - each.pages;
    if (offset < -reach || offset >= reach) {
      continue;
    }
    if (!touched.exchange(true)) {
      alarm(seconds_to_run);
    }
    if (offset >= 0 && static_cast<std::size_t>(offset) < each.page_bytes) {
      mprotect(each.pages, each.page_bytes, PROT_READ | PROT_WRITE);
      return;
    }
    raise_to(each.reached[0], each.begin - address);
    raise_to(each.reached[1], address + 1 - each.end);
    if (++faults > most_faults) {
      _exit(exit_broken);
    }
    mprotect(address - reinterpret_cast<std::uintptr_t>(address) % page_size, page_size,
             PROT_READ | PROT_WRITE);
    return;
  }
  std::signal(number, SIG_DFL);
}

// A CPU device works in the host's memory that it is given, so the host can use that directly.
class fenced_memory final : public memory {
 public:
  fenced_memory(void* address, cl_mem buffer)
      : host_(memory_at(address, nullptr)), buffer_(buffer) {}
  ~fenced_memory() override { clReleaseMemObject(buffer_); }

  void write(std::size_t offset, const void* from, std::size_t bytes) override {
    host_->write(offset, from, bytes);
  }
  void read(std::size_t offset, void* to, std::size_t bytes) override {
    host_->read(offset, to, bytes);
  }
  void copy(memory& source, std::size_t bytes) override { host_->copy(source, bytes); }
  void fill(std::uint32_t word, std::size_t bytes) override { host_->fill(word, bytes); }
  void* handle() override { return buffer_; }

 private:
  std::shared_ptr<memory> host_;
  cl_mem buffer_;
};

void* mapped(std::size_t bytes, int protection, int flags, int descriptor) {
  void* address = mmap(nullptr, bytes, protection, flags, descriptor, 0);
  if (address == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), "mapping a fence around a buffer");
  }
  return address;
}

}  // namespace

any_buffer fenced(state& state, const planned_buffer& planned, const std::string& report,
                  std::size_t number) {
  const int descriptor = open(report.c_str(), O_RDWR);
  void* slots =
      mapped(std::filesystem::file_size(report), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor);
  close(descriptor);
  const std::size_t bytes = planned.scalars * planned.type.bytes;
  fence made{};
  made.pages = static_cast<std::byte*>(
                   mapped(2 * reach, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1)) +
               reach;
  made.page_bytes = (bytes + page_size - 1) / page_size * page_size;
  // Kernels run over the end far more often than before the start.
  made.begin = made.pages + (made.page_bytes - bytes) / buffer_alignment * buffer_alignment;
  made.end = made.begin + bytes;
  made.reached = static_cast<std::int64_t*>(slots) + 2 * number;
  mprotect(made.pages, made.page_bytes, PROT_READ | PROT_WRITE);
  cl_mem buffer = clCreateBuffer(context_of(state), CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes,
                                 made.begin, nullptr);
  if (buffer == nullptr) {
    throw unsupported(planned.name + " does not fit");
  }
  fences.push_back(made);
  return {std::make_shared<fenced_memory>(made.begin, buffer), planned.type, planned.scalars};
}

void arm_fences() {
  struct sigaction action {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
  for (const fence& each : fences) {
    mprotect(each.pages, each.page_bytes, PROT_NONE);
  }
}

}  // namespace clperf
