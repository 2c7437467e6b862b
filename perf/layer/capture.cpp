// Saves one launch. CLPERF_CAPTURE_KERNEL names the kernel, CLPERF_CAPTURE_LAUNCH counts its
// launches from 1, and CLPERF_CAPTURE_FOLDER takes the memory, as N.before and N.after for argument
// N. With CLPERF_CAPTURE_SOURCE set, binaries are refused, so that a program passes over its cache.
#include "capture.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <map>

#include "ledger.hpp"

namespace clperf::layer {
namespace {

struct argument {
  std::string value;  ///< Empty for local memory, and for a null buffer.
  std::size_t bytes = 0;
  bool shared = false;
};

struct kernel_arguments {
  std::map<cl_uint, argument> set;
  bool reaches_shared = false;
};

struct capturing {
  std::string kernel, folder;
  std::uint64_t launch = 0;
  std::map<cl_kernel, kernel_arguments> arguments;
  std::atomic<int> unset_events = 0;
};

/// The layer's other functions, which those of this file come before.
cl_icd_dispatch counting{};

struct memory {
  cl_mem object;
  std::size_t index, bytes;
  std::array<std::size_t, 3> region;  ///< Zero for a buffer.
};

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

// The driver reads straight into the file, so nothing here has to wait for it.
cl_int save(cl_command_queue queue, const memory& each, const char* moment) {
  const std::string path = lasting<capturing>().folder + '/' + std::to_string(each.index) + moment;
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  const bool has_room = posix_fallocate(file, 0, static_cast<off_t>(each.bytes)) == 0;
  void* place = mmap(nullptr, each.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (!has_room || place == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    return CL_OUT_OF_HOST_MEMORY;
  }
  constexpr std::array<std::size_t, 3> corner{};
  return each.region[0] == 0
             ? driver.clEnqueueReadBuffer(queue, each.object, CL_FALSE, 0, each.bytes, place, 0,
                                          nullptr, nullptr)
             : driver.clEnqueueReadImage(queue, each.object, CL_FALSE, corner.data(),
                                         each.region.data(), 0, 0, place, 0, nullptr, nullptr);
}

// The barriers order a queue that is out of order.
cl_int save_all(const launch& call, const std::vector<memory>& memories, const char* moment) {
  cl_int status = driver.clEnqueueBarrierWithWaitList(call.queue, 0, nullptr, nullptr);
  if (!call.after.empty()) {
    driver.clEnqueueBarrierWithWaitList(call.queue, call.after.size(), call.after.data(), nullptr);
  }
  for (const memory& each : memories) {
    status = std::min(status, save(call.queue, each, moment));
  }
  return std::min(status, driver.clEnqueueBarrierWithWaitList(call.queue, 0, nullptr, nullptr));
}

void tell_saved(cl_event /*event*/, cl_int status, void* /*data*/) {
  tell(json().add("saved", status));
}

// Waiting here would never end if the launch waits for an event that the program has yet to set.
void tell_when_saved(cl_command_queue queue) {
  if (lasting<capturing>().unset_events <= 0) {
    tell_saved(nullptr, driver.clFinish(queue), nullptr);
    return;
  }
  cl_event last = nullptr;
  driver.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &last);
  driver.clSetEventCallback(last, CL_COMPLETE, tell_saved, nullptr);
  driver.clFlush(queue);
}

cl_int noting(cl_int status, cl_kernel kernel, cl_uint index, argument given) {
  if (status == CL_SUCCESS) {
    const std::lock_guard lock(tables);
    lasting<capturing>().arguments[kernel].set[index] = std::move(given);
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
  if (what == CL_KERNEL_EXEC_INFO_SVM_PTRS && bytes > 0) {
    const std::lock_guard lock(tables);
    lasting<capturing>().arguments[kernel].reaches_shared = true;
  }
  return counting.clSetKernelExecInfo(kernel, what, bytes, value);
}

cl_kernel clone_with_arguments(cl_kernel original, cl_int* status) {
  cl_kernel kernel = counting.clCloneKernel(original, status);
  const std::lock_guard lock(tables);
  lasting<capturing>().arguments[kernel] = lasting<capturing>().arguments[original];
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
  ++lasting<capturing>().unset_events;
  return counting.clCreateUserEvent(context, status);
}

cl_int set_user_event(cl_event event, cl_int status) {
  --lasting<capturing>().unset_events;
  return counting.clSetUserEventStatus(event, status);
}

cl_program refuse_binary(cl_context /*context*/, cl_uint count, const cl_device_id* /*devices*/,
                         const std::size_t* /*lengths*/, const unsigned char** /*binaries*/,
                         cl_int* statuses, cl_int* status) {
  std::fill_n(statuses, statuses != nullptr ? count : 0, CL_INVALID_BINARY);
  std::fill_n(status, status != nullptr ? 1 : 0, CL_INVALID_BINARY);
  return nullptr;
}

}  // namespace

bool is_captured(const launch& call) {
  const capturing& wanted = lasting<capturing>();
  return wanted.launch != 0 && facts_of(call.kernel).name == wanted.kernel &&
         ++book->launches_seen == wanted.launch;
}

void note_pointer_argument(cl_kernel kernel, cl_uint index) {
  if (lasting<capturing>().launch != 0) {
    noting(CL_SUCCESS, kernel, index, {"", 0, true});
  }
}

cl_int capture(const launch& call, const std::function<cl_int()>& submit) {
  std::unique_lock lock(tables);
  kernel_arguments given = lasting<capturing>().arguments[call.kernel];
  lock.unlock();
  std::vector<json> arguments;
  std::vector<memory> memories;
  const auto count = info<cl_uint>(driver.clGetKernelInfo, call.kernel, CL_KERNEL_NUM_ARGS);
  arguments.reserve(count);
  for (cl_uint index = 0; index < count; ++index) {
    arguments.push_back(describe_argument(call.kernel, index, given.set[index], memories));
  }
  std::array<char, PATH_MAX> folder{};
  const kernel_facts facts = facts_of(call.kernel);
  tell(facts.made_from->described()
           .add("captured", facts.name)
           .add("folder", getcwd(folder.data(), folder.size()) != nullptr ? folder.data() : "")
           .add("offset", call.offset)
           .add("global", call.global)
           .add("local", call.local)
           .add("arguments", arguments)
           .add("reaches_shared", given.reaches_shared));
  const cl_int before = save_all(call, memories, ".before");
  const cl_int status = submit();
  if (const cl_int worst = std::min({before, status, save_all(call, memories, ".after")})) {
    tell_saved(nullptr, worst, nullptr);
  } else {
    tell_when_saved(call.queue);
  }
  return status;
}

void hook_capture(cl_icd_dispatch& table) {
  const char* kernel = std::getenv("CLPERF_CAPTURE_KERNEL");
  const char* launch = std::getenv("CLPERF_CAPTURE_LAUNCH");
  const char* folder = std::getenv("CLPERF_CAPTURE_FOLDER");
  if (kernel == nullptr || launch == nullptr || folder == nullptr) {
    return;
  }
  capturing& wanted = lasting<capturing>();
  wanted.kernel = kernel;
  wanted.folder = folder;
  wanted.launch = std::strtoull(launch, nullptr, 10);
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
  if (std::getenv("CLPERF_CAPTURE_SOURCE") != nullptr) {
    table.clCreateProgramWithBinary = refuse_binary;
  }
}

}  // namespace clperf::layer
