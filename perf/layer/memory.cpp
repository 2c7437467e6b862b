// Counts allocations, and keeps the peak of the memory that is in use.
#include "memory.hpp"

#include <unordered_map>

#include "commands.hpp"

namespace clperf::layer {
namespace {

using calls = cl_icd_dispatch;

struct held {
  std::uint64_t bytes;
  std::uint64_t references;  ///< The program's own. The driver's come and go with its commands.
};
using holdings = std::unordered_map<const void*, held>;

// By this process. One that has ended has given its memory back, whatever it released.
std::uint64_t in_use = 0;

template <auto Call>
cl_mem allocate(auto... arguments) {
  counted_call call(allocations);
  cl_mem memory = (driver.*Call)(arguments...);
  if (memory != nullptr) {
    const auto bytes = info<std::size_t>(driver.clGetMemObjectInfo, memory, CL_MEM_SIZE);
    call.add_bytes(bytes);
    // An image that is made from a buffer has no memory of its own.
    if (info<cl_mem>(driver.clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT) == nullptr) {
      hold(memory, bytes);
    }
  }
  return memory;
}

void* allocate_shared(cl_context context, cl_svm_mem_flags flags, std::size_t bytes,
                      cl_uint alignment) {
  const counted_call call(allocations, bytes);
  return hold(driver.clSVMAlloc(context, flags, bytes, alignment), bytes);
}

cl_int retain(cl_mem memory) {
  {
    const std::lock_guard lock(tables);
    if (const auto found = lasting<holdings>().find(memory); found != lasting<holdings>().end()) {
      ++found->second.references;
    }
  }
  return driver.clRetainMemObject(memory);
}

cl_int release(cl_mem memory) {
  const counted_call call(releases);
  let_go(memory);
  return driver.clReleaseMemObject(memory);
}

void release_shared(cl_context context, void* memory) {
  const counted_call call(releases);
  let_go(memory);
  driver.clSVMFree(context, memory);
}

}  // namespace

void* hold(void* memory, std::uint64_t bytes) {
  if (memory != nullptr) {
    // It was freed in some way that the layer did not see, if the address is known.
    let_go(memory);
    const std::lock_guard lock(tables);
    lasting<holdings>()[memory] = {bytes, 1};
    ++book->held_buffers;
    book->held_bytes += bytes;
    const std::uint64_t total = in_use += bytes;
    std::uint64_t peak = book->peak_bytes;
    while (total > peak && !book->peak_bytes.compare_exchange_weak(peak, total)) {
    }
  }
  return memory;
}

void let_go(const void* memory) {
  const std::lock_guard lock(tables);
  const auto found = lasting<holdings>().find(memory);
  if (found != lasting<holdings>().end() && --found->second.references == 0) {
    --book->held_buffers;
    book->held_bytes -= found->second.bytes;
    in_use -= found->second.bytes;
    lasting<holdings>().erase(found);
  }
}

void hook_memory(cl_icd_dispatch& table) {
  table.clCreateBuffer = allocate<&calls::clCreateBuffer>;
  table.clCreateBufferWithProperties = allocate<&calls::clCreateBufferWithProperties>;
  table.clCreateImage = allocate<&calls::clCreateImage>;
  table.clCreateImage2D = allocate<&calls::clCreateImage2D>;
  table.clCreateImage3D = allocate<&calls::clCreateImage3D>;
  table.clCreateImageWithProperties = allocate<&calls::clCreateImageWithProperties>;
  table.clSVMAlloc = allocate_shared;
  table.clRetainMemObject = retain;
  table.clReleaseMemObject = release;
  table.clSVMFree = release_shared;
}

}  // namespace clperf::layer
