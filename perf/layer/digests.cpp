// With CLPERF_DIGESTS set, tells of every launch its arguments, and a digest of its memory before
// and after. Two runs can then be compared launch by launch.
#include "digests.hpp"

#include <cmath>
#include <cstdlib>
#include <utility>

#include "arguments.hpp"
#include "ledger.hpp"

namespace clperf::layer {
namespace {

decltype(cl_icd_dispatch::clCreateBuffer) create_buffer = nullptr;

// What a new buffer holds would differ from run to run.
cl_mem create_zeroed(cl_context context, cl_mem_flags flags, std::size_t bytes, void* given,
                     cl_int* status) {
  const std::unique_ptr<void, decltype(&std::free)> zeros(
      given == nullptr ? std::calloc(bytes, 1) : nullptr, std::free);
  return zeros ? create_buffer(context, flags | CL_MEM_COPY_HOST_PTR, bytes, zeros.get(), status)
               : create_buffer(context, flags, bytes, given, status);
}

// Rounding hardly moves this sum. Its weights make it feel values that have changed places.
template <typename Number>
std::string weighted_sum(const std::string& bytes) {
  constexpr std::size_t weights = 1021;
  double sum = 0;
  for (std::size_t i = 0; i < bytes.size() / sizeof(Number); ++i) {
    Number value{};
    std::memcpy(&value, &bytes[i * sizeof(Number)], sizeof(Number));
    sum += std::abs(static_cast<double>(value)) * static_cast<double>(1 + i * i % weights);
  }
  return {reinterpret_cast<const char*>(&sum), sizeof(sum)};
}

// Memory that cannot be read is left out.
std::vector<json> digests_of(const launch& call, const std::vector<memory>& memories) {
  std::vector<json> digests;
  if (!may_wait() || hold_back(call) != CL_SUCCESS) {
    return digests;
  }
  for (const memory& each : memories) {
    std::string bytes(each.bytes, '\0');
    const cl_int status = start_reading(call.queue, each, bytes.data());
    if (driver.clFinish(call.queue) != CL_SUCCESS || status != CL_SUCCESS) {
      continue;
    }
    json& digest = digests.emplace_back();
    digest.add("index", each.index).add("hash", std::hash<std::string>()(bytes));
    const std::string type = text_info(driver.clGetKernelArgInfo, call.kernel,
                                       static_cast<cl_uint>(each.index), CL_KERNEL_ARG_TYPE_NAME);
    if (type.starts_with("float")) {
      digest.add("sum", weighted_sum<float>(bytes));
    } else if (type.starts_with("double")) {
      digest.add("sum", weighted_sum<double>(bytes));
    }
  }
  return digests;
}

}  // namespace

cl_int with_digests(const launch& call, const std::function<cl_int()>& submit) {
  const kernel_arguments arguments = arguments_of(call.kernel);
  const std::vector<json> before = digests_of(call, arguments.memories);
  const cl_int status = submit();
  tell(json()
           .add("digested", facts_of(call.kernel).name)
           .add("arguments", arguments.described)
           .add("before", before)
           .add("after", digests_of(call, arguments.memories)));
  return status;
}

void hook_digests(cl_icd_dispatch& table) {
  wants_digests = std::getenv("CLPERF_DIGESTS") != nullptr;
  if (wants_digests) {
    follow_arguments(table);
    create_buffer = std::exchange(table.clCreateBuffer, create_zeroed);
  }
}

}  // namespace clperf::layer
