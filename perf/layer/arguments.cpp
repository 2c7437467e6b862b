// Follows the arguments that kernels are given, for those who want to look at a launch's memory.
#include "arguments.hpp"

#include <algorithm>
#include <atomic>
#include <map>

namespace clperf::layer {
namespace {

struct argument {
  std::string value;  ///< Empty for local memory, and for a null buffer.
  std::size_t bytes = 0;
  bool shared = false;
};

struct settings {
  std::map<cl_uint, argument> set;
  bool reaches_shared = false;
};
using settings_by_kernel = std::map<cl_kernel, settings>;

std::atomic<int> unset_events = 0;

/// The layer's other functions, which those of this file come before.
cl_icd_dispatch counting{};

template <typename Handle>
Handle handle_in(const argument& given) {
  void* handle = nullptr;
  if (given.value.size() == sizeof(handle)) {
    std::memcpy(&handle, given.value.data(), sizeof(handle));
  }
  return static_cast<Handle>(handle);
}

memory describe_memory(cl_mem object, std::size_t index, json& entry) {
  const auto size_of = [&](cl_mem_info what, cl_mem of) {
    return info<std::size_t>(driver.clGetMemObjectInfo, of, what);
  };
  const auto type = info<cl_mem_object_type>(driver.clGetMemObjectInfo, object, CL_MEM_TYPE);
  memory found{object, index, size_of(CL_MEM_SIZE, object), {}};
  cl_mem whole = object;
  std::size_t offset = 0;
  while (auto* outer =
             info<cl_mem>(driver.clGetMemObjectInfo, whole, CL_MEM_ASSOCIATED_MEMOBJECT)) {
    offset += size_of(CL_MEM_OFFSET, whole);
    whole = outer;
  }
  if (type != CL_MEM_OBJECT_BUFFER && type != CL_MEM_OBJECT_PIPE) {
    const auto extent = [&](cl_image_info what) {
      return std::max<std::size_t>(info<std::size_t>(driver.clGetImageInfo, object, what), 1);
    };
    const std::size_t layers = extent(CL_IMAGE_ARRAY_SIZE);
    found.region = {extent(CL_IMAGE_WIDTH),
                    type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? layers : extent(CL_IMAGE_HEIGHT),
                    type == CL_MEM_OBJECT_IMAGE2D_ARRAY ? layers : extent(CL_IMAGE_DEPTH)};
    found.bytes =
        extent(CL_IMAGE_ELEMENT_SIZE) * found.region[0] * found.region[1] * found.region[2];
    const auto format = info<cl_image_format>(driver.clGetImageInfo, object, CL_IMAGE_FORMAT);
    entry.add("region", found.region)
        .add("channel_order", format.image_channel_order)
        .add("channel_type", format.image_channel_data_type);
  }
  entry.add("memory_type", type)
      .add("memory_bytes", found.bytes)
      .add("within", reinterpret_cast<std::uintptr_t>(whole))
      .add("offset", offset);
  return found;
}

json describe_argument(cl_kernel kernel, cl_uint index, const argument& given,
                       std::vector<memory>& memories) {
  const auto ask = driver.clGetKernelArgInfo;
  const std::string type = text_info(ask, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
  const auto space = info<cl_uint>(ask, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  const auto qualifiers = info<cl_ulong>(ask, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER);
  json entry;
  entry.add("name", text_info(ask, kernel, index, CL_KERNEL_ARG_NAME))
      .add("type", type)
      .add("space", space)
      .add("qualifiers", qualifiers)
      .add("value", given.value)
      .add("bytes", given.bytes)
      .add("shared", given.shared);
  const bool is_memory =
      space == CL_KERNEL_ARG_ADDRESS_GLOBAL || space == CL_KERNEL_ARG_ADDRESS_CONSTANT;
  if (auto* sampler = handle_in<cl_sampler>(given); sampler != nullptr && type == "sampler_t") {
    const auto setting = [&](cl_sampler_info what) {
      return info<cl_uint>(driver.clGetSamplerInfo, sampler, what);
    };
    entry.add("sampler",
              std::array{setting(CL_SAMPLER_NORMALIZED_COORDS), setting(CL_SAMPLER_ADDRESSING_MODE),
                         setting(CL_SAMPLER_FILTER_MODE)});
  } else if (auto* object = handle_in<cl_mem>(given);
             object != nullptr && is_memory && (qualifiers & CL_KERNEL_ARG_TYPE_PIPE) == 0) {
    memories.push_back(describe_memory(object, index, entry));
  }
  return entry;
}

cl_int noting(cl_int status, cl_kernel kernel, cl_uint index, argument given) {
  if (status == CL_SUCCESS) {
    const std::lock_guard lock(tables);
    lasting<settings_by_kernel>()[kernel].set[index] = std::move(given);
  }
  return status;
}

cl_int set_argument(cl_kernel kernel, cl_uint index, std::size_t bytes, const void* value) {
  const cl_int status = counting.clSetKernelArg(kernel, index, bytes, value);
  const bool has_value = status == CL_SUCCESS && value != nullptr;
  return noting(status, kernel, index,
                {has_value ? std::string(static_cast<const char*>(value), bytes) : "", bytes});
}

cl_int set_shared_argument(cl_kernel kernel, cl_uint index, const void* pointer) {
  return noting(counting.clSetKernelArgSVMPointer(kernel, index, pointer), kernel, index,
                {"", 0, true});
}

cl_int set_execution_info(cl_kernel kernel, cl_kernel_exec_info what, std::size_t bytes,
                          const void* value) {
  constexpr cl_kernel_exec_info usm_pointers = 0x4203;  // CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL
  if ((what == CL_KERNEL_EXEC_INFO_SVM_PTRS || what == usm_pointers) && bytes > 0) {
    const std::lock_guard lock(tables);
    lasting<settings_by_kernel>()[kernel].reaches_shared = true;
  }
  return counting.clSetKernelExecInfo(kernel, what, bytes, value);
}

cl_kernel clone_with_arguments(cl_kernel original, cl_int* status) {
  cl_kernel kernel = counting.clCloneKernel(original, status);
  const std::lock_guard lock(tables);
  lasting<settings_by_kernel>()[kernel] = lasting<settings_by_kernel>()[original];
  return kernel;
}

constexpr cl_mem_flags unreadable = CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY;

template <auto Create>
cl_mem readable(auto owner, cl_mem_flags flags, auto... rest) {
  return (counting.*Create)(owner, flags & ~unreadable, rest...);
}

template <auto Create>
cl_mem readable_with(cl_context context, const cl_mem_properties* properties, cl_mem_flags flags,
                     auto... rest) {
  return (counting.*Create)(context, properties, flags & ~unreadable, rest...);
}

cl_event create_user_event(cl_context context, cl_int* status) {
  ++unset_events;
  return counting.clCreateUserEvent(context, status);
}

cl_int set_user_event(cl_event event, cl_int status) {
  --unset_events;
  return counting.clSetUserEventStatus(event, status);
}

}  // namespace

void note_pointer_argument(cl_kernel kernel, cl_uint index) {
  if (counting.clSetKernelArg != nullptr) {
    noting(CL_SUCCESS, kernel, index, {"", 0, true});
  }
}

kernel_arguments arguments_of(cl_kernel kernel) {
  std::unique_lock lock(tables);
  settings given = lasting<settings_by_kernel>()[kernel];
  lock.unlock();
  kernel_arguments found{{}, {}, given.reaches_shared};
  const auto count = info<cl_uint>(driver.clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
  for (cl_uint index = 0; index < count; ++index) {
    found.described.push_back(describe_argument(kernel, index, given.set[index], found.memories));
  }
  return found;
}

cl_int hold_back(const launch& call) {
  if (!call.after.empty()) {
    driver.clEnqueueBarrierWithWaitList(call.queue, call.after.size(), call.after.data(), nullptr);
  }
  return driver.clEnqueueBarrierWithWaitList(call.queue, 0, nullptr, nullptr);
}

cl_int start_reading(cl_command_queue queue, const memory& from, void* to) {
  constexpr std::array<std::size_t, 3> corner{};
  return from.region[0] == 0
             ? driver.clEnqueueReadBuffer(queue, from.object, CL_FALSE, 0, from.bytes, to, 0,
                                          nullptr, nullptr)
             : driver.clEnqueueReadImage(queue, from.object, CL_FALSE, corner.data(),
                                         from.region.data(), 0, 0, to, 0, nullptr, nullptr);
}

bool may_wait() { return unset_events <= 0; }

void follow_arguments(cl_icd_dispatch& table) {
  add_build_options("-cl-kernel-arg-info");

  using calls = cl_icd_dispatch;
  counting = table;
  table.clSetKernelArg = set_argument;
  table.clSetKernelArgSVMPointer = set_shared_argument;
  table.clSetKernelExecInfo = set_execution_info;
  table.clCloneKernel = clone_with_arguments;
  table.clCreateBuffer = readable<&calls::clCreateBuffer>;
  table.clCreateSubBuffer = readable<&calls::clCreateSubBuffer>;
  table.clCreateImage = readable<&calls::clCreateImage>;
  table.clCreateBufferWithProperties = readable_with<&calls::clCreateBufferWithProperties>;
  table.clCreateImageWithProperties = readable_with<&calls::clCreateImageWithProperties>;
  table.clCreateUserEvent = create_user_event;
  table.clSetUserEventStatus = set_user_event;
}

}  // namespace clperf::layer
