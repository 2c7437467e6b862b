// An OpenCL layer that makes a real driver misbehave. Name it in OPENCL_LAYERS, and list faults in
// CLPERF_FAULTS as NAME or NAME=NUMBER. Faults of a launch strike only the kernel that
// CLPERF_FAULTY_KERNEL names, if it is set, and start at its launch number NUMBER.
// With or without faults, it holds the program to OpenCL's rules on the lifetimes of objects.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <sstream>
#include <string>

#include "entry.hpp"
#include "lifetimes.hpp"

namespace {

const cl_icd_dispatch* driver = nullptr;

std::optional<cl_ulong> fault(const std::string& name) {
  const char* list = std::getenv("CLPERF_FAULTS");
  std::istringstream words(list != nullptr ? list : "");
  for (std::string word; words >> word;) {
    if (word == name || word.starts_with(name + "=")) {
      return word == name ? 0 : std::stoull(word.substr(name.size() + 1));
    }
  }
  return std::nullopt;
}

template <typename T>
void cap(void* value, const char* name) {
  if (const auto limit = fault(name); limit && value != nullptr) {
    *static_cast<T*>(value) = std::min<T>(*static_cast<T*>(value), *limit);
  }
}

// "empty-platform" and "failing-platform" strike the first platform that is asked.
cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* devices,
                  cl_uint* count) {
  static cl_platform_id first = platform;
  if (platform == first && fault("empty-platform")) {
    if (count != nullptr) {
      *count = 0;
    }
    return CL_DEVICE_NOT_FOUND;
  }
  if (platform == first && fault("failing-platform")) {
    return CL_OUT_OF_HOST_MEMORY;
  }
  return driver->clGetDeviceIDs(platform, type, room, devices, count);
}

cl_int answer(const void* data, size_t bytes, size_t room, void* value, size_t* size) {
  if (size != nullptr) {
    *size = bytes;
  }
  if (value != nullptr && room < bytes) {
    return CL_INVALID_VALUE;
  }
  if (value != nullptr) {
    std::memcpy(value, data, bytes);
  }
  return CL_SUCCESS;
}

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// What other hardware would answer. "laptop" makes the first device a GPU with many units in the
// host's memory, and the others cards with few.
std::optional<std::string> disguise(cl_device_id device, cl_device_info what) {
  constexpr cl_device_info amd_board_name = 0x4038;
  constexpr cl_device_info pci_bus_info = 0x410F;
  constexpr cl_device_info uuid = 0x106A;
  static cl_device_id first = device;
  const auto text = [](const std::string& words) { return words + '\0'; };
  const auto board = fault("amd-board");
  const auto domain = fault("pci-domain");
  const bool laptop = fault("laptop").has_value();
  const char* name = std::getenv("CLPERF_FAULTY_NAME");
  if (what == CL_DEVICE_NAME && (name != nullptr || board)) {
    return text(name != nullptr ? name : "gfx1100");
  }
  if (what == CL_DEVICE_TYPE && (board || laptop)) {
    return bytes_of(cl_device_type{CL_DEVICE_TYPE_GPU});
  }
  if (what == CL_DEVICE_EXTENSIONS && (board || domain)) {
    return text(board ? "cl_amd_device_attribute_query cl_khr_device_uuid" : "cl_khr_pci_bus_info");
  }
  if (what == amd_board_name && board) {
    return text("AMD Radeon RX " + std::to_string(*board));
  }
  if (what == uuid && board) {
    return bytes_of(std::array<cl_uint, 4>{0, 0, 0, static_cast<cl_uint>(*board)});
  }
  if (what == pci_bus_info && domain) {
    return bytes_of(std::array<cl_uint, 4>{static_cast<cl_uint>(*domain), 0x1B, 0, 0});
  }
  if (what == CL_DEVICE_HOST_UNIFIED_MEMORY && laptop) {
    return bytes_of(static_cast<cl_bool>(device == first));
  }
  if (what == CL_DEVICE_MAX_COMPUTE_UNITS && laptop) {
    return bytes_of(device == first ? 96U : 28U);
  }
  if (what == CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES && fault("no-device-atomics")) {
    return bytes_of(
        cl_bitfield{CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP});
  }
  return std::nullopt;
}

cl_int device_info(cl_device_id device, cl_device_info what, size_t room, void* value,
                   size_t* size) {
  if (fault("discovery-hangs")) {
    pause();
  }
  if (const auto made_up = disguise(device, what)) {
    return answer(made_up->data(), made_up->size(), room, value, size);
  }
  const cl_int status = driver->clGetDeviceInfo(device, what, room, value, size);
  if (status != CL_SUCCESS || value == nullptr) {
    return status;
  }
  if (what == CL_DEVICE_EXTENSIONS && fault("no-fp64")) {
    if (char* found = std::strstr(static_cast<char*>(value), "cl_khr_fp64")) {
      std::memset(found, ' ', std::strlen("cl_khr_fp64"));
    }
  } else if (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE) {
    cap<cl_ulong>(value, "allocation-limit");
  } else if (what == CL_DEVICE_GLOBAL_MEM_SIZE) {
    cap<cl_ulong>(value, "memory");
  }
  return status;
}

cl_int work_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what,
                       size_t room, void* value, size_t* size) {
  const cl_int status = driver->clGetKernelWorkGroupInfo(kernel, device, what, room, value, size);
  if (what == CL_KERNEL_WORK_GROUP_SIZE) {
    cap<size_t>(value, "kernel-limit");
  }
  return status;
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host,
                     cl_int* status) {
  if (bytes > fault("allocation-fails").value_or(bytes)) {
    *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return nullptr;
  }
  return driver->clCreateBuffer(context, flags, bytes, host, status);
}

cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                    const cl_image_desc* shape, void* host, cl_int* status) {
  if (fault("no-images")) {
    *status = CL_INVALID_OPERATION;
    return nullptr;
  }
  return driver->clCreateImage(context, flags, format, shape, host, status);
}

// "ignores-line-directives" names places as NVIDIA's compiler does.
cl_program create_program(cl_context context, cl_uint count, const char** texts,
                          const size_t* lengths, cl_int* status) {
  if (!fault("ignores-line-directives") || count != 1 || lengths != nullptr) {
    return driver->clCreateProgramWithSource(context, count, texts, lengths, status);
  }
  std::string source = "#line 1 \"<kernel>\"\n";
  std::istringstream lines(texts[0]);
  for (std::string line; std::getline(lines, line);) {
    source += (line.starts_with("#line") ? "" : line) + '\n';
  }
  const char* text = source.c_str();
  return driver->clCreateProgramWithSource(context, 1, &text, nullptr, status);
}

bool is_faulty(cl_kernel kernel) {
  const char* wanted = std::getenv("CLPERF_FAULTY_KERNEL");
  std::array<char, 256> name{};
  driver->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  return wanted == nullptr || std::strcmp(wanted, name.data()) == 0;
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
              const size_t* global, const size_t* local, cl_uint waits, const cl_event* wait_list,
              cl_event* event) {
  static cl_ulong launches = 0;
  const bool faulty = is_faulty(kernel);
  launches += faulty ? 1 : 0;
  const auto strikes = [&](const char* name) {
    return faulty && launches >= fault(name).value_or(launches + 1);
  };
  if (local != nullptr && local[0] > fault("kernel-limit").value_or(local[0])) {
    return CL_INVALID_WORK_GROUP_SIZE;
  }
  if (strikes("launch-fails")) {
    return CL_OUT_OF_RESOURCES;
  }
  if (strikes("launch-hangs")) {
    pause();
  }
  if (strikes("launch-crashes")) {
    std::raise(SIGSEGV);
  }
  if (strikes("launch-exits")) {
    _exit(0);
  }
  if (strikes("launch-does-nothing")) {
    return driver->clEnqueueMarkerWithWaitList(queue, waits, wait_list, event);
  }
  return driver->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits,
                                        wait_list, event);
}

// "fixed-duration" keeps the starts right, and has every command take NUMBER nanoseconds.
cl_int profiling_info(cl_event event, cl_profiling_info what, size_t room, void* value,
                      size_t* size) {
  const auto duration = what == CL_PROFILING_COMMAND_END ? fault("fixed-duration") : std::nullopt;
  const cl_int status = driver->clGetEventProfilingInfo(
      event, duration ? CL_PROFILING_COMMAND_START : what, room, value, size);
  if (auto* time = static_cast<cl_ulong*>(value); time != nullptr && status == CL_SUCCESS) {
    *time = fault("zero-times") ? 0 : fault("backward-times") ? ~*time : *time;
    *time = fault("stuck-clock") ? what - CL_PROFILING_COMMAND_QUEUED : *time;
    *time = *time / fault("slow-clock").value_or(1) + duration.value_or(0);
  }
  return status;
}

}  // namespace

cl_icd_dispatch calls_over(const cl_icd_dispatch* below) {
  driver = with_lifetimes_checked(below);
  cl_icd_dispatch layer = *driver;
  if (fault("no-leaks")) {
    std::atexit(require_all_released);
  }
  layer.clGetDeviceIDs = device_ids;
  layer.clGetDeviceInfo = device_info;
  layer.clGetKernelWorkGroupInfo = work_group_info;
  layer.clCreateBuffer = create_buffer;
  layer.clCreateImage = create_image;
  layer.clCreateProgramWithSource = create_program;
  layer.clEnqueueNDRangeKernel = launch;
  layer.clGetEventProfilingInfo = profiling_info;
  return layer;
}
