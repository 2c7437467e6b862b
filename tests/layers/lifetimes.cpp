#include "lifetimes.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <type_traits>

namespace {

template <typename T>
constexpr const char* kind_of = std::is_same_v<T, cl_context>         ? "context"
                                : std::is_same_v<T, cl_command_queue> ? "queue"
                                : std::is_same_v<T, cl_mem>           ? "memory object"
                                : std::is_same_v<T, cl_program>       ? "program"
                                : std::is_same_v<T, cl_kernel>        ? "kernel"
                                : std::is_same_v<T, cl_event>         ? "event"
                                : std::is_same_v<T, cl_sampler>       ? "sampler"
                                                                      : "";

template <typename T>
constexpr bool is_counted = kind_of<T>[0] != '\0';

struct object {
  const char* kind = "";
  int references = 0;
  /// For a kernel. Setting an argument does not retain it.
  std::map<cl_uint, const void*> arguments{};
};

struct ledger {
  const cl_icd_dispatch* driver = nullptr;
  cl_icd_dispatch checked{};
  std::mutex lock;
  std::map<const void*, object> objects;
};

// Never destroyed, since libraries release their objects while the process exits.
ledger& book = *new ledger;

[[noreturn]] void refuse(const char* what, const char* kind) {
  std::fprintf(stderr, "lifetime fault: %s: %s\n", what, kind);
  _exit(4);
}

void require_alive(const void* handle) {
  const auto found = book.objects.find(handle);
  if (found != book.objects.end() && found->second.references == 0) {
    refuse("used after its last release", found->second.kind);
  }
}

// `count` is the latest cl_uint among the arguments, which gives a wait list its length.
template <typename T>
void check_argument(T argument, cl_uint& count) {
  if constexpr (is_counted<T>) {
    require_alive(argument);
  } else if constexpr (std::is_same_v<T, cl_uint>) {
    count = argument;
  } else if constexpr (std::is_same_v<T, const cl_event*>) {
    for (cl_uint i = 0; argument != nullptr && i < count; ++i) {
      require_alive(argument[i]);
    }
  }
}

template <typename T>
void note_made(T made) {
  if constexpr (is_counted<T>) {
    if (made != nullptr) {
      book.objects[made] = {kind_of<T>, 1};
    }
  }
}

template <typename T>
void note_event(T argument) {
  if constexpr (std::is_same_v<T, cl_event*>) {
    note_made(argument != nullptr ? *argument : nullptr);
  }
}

void note_change(int change, const void* handle) {
  if (const auto found = book.objects.find(handle); found != book.objects.end()) {
    found->second.references += change;
  }
}

template <auto member, int change, typename Result, typename... Arguments>
Result checked_call(Arguments... arguments) {
  {
    const std::lock_guard held(book.lock);
    cl_uint count = 0;
    (check_argument(arguments, count), ...);
    if constexpr (change != 0) {
      note_change(change, arguments...);
    }
  }
  Result result = (book.driver->*member)(arguments...);
  const std::lock_guard held(book.lock);
  note_made(result);
  if constexpr (std::is_pointer_v<Result>) {
    (note_event(result != nullptr ? arguments : Arguments{}), ...);
  } else {
    (note_event(result == CL_SUCCESS ? arguments : Arguments{}), ...);
  }
  return result;
}

template <int change, auto... members>
void wrap() {
  ((book.checked.*members = checked_call<members, change>), ...);
}

using calls = cl_icd_dispatch;

cl_int set_argument(cl_kernel kernel, cl_uint index, size_t bytes, const void* value) {
  const void* handle = nullptr;
  if (value != nullptr && bytes == sizeof(handle)) {
    std::memcpy(static_cast<void*>(&handle), value, bytes);
  }
  {
    const std::lock_guard held(book.lock);
    require_alive(kernel);
    book.objects.at(kernel).arguments[index] = handle;
  }
  return book.driver->clSetKernelArg(kernel, index, bytes, value);
}

template <typename... Arguments>
cl_int launch_with_live_arguments(cl_command_queue queue, cl_kernel kernel, Arguments... rest) {
  {
    const std::lock_guard held(book.lock);
    for (const auto& [index, handle] : book.objects.at(kernel).arguments) {
      require_alive(handle);
    }
  }
  return checked_call<&calls::clEnqueueNDRangeKernel, 0, cl_int>(queue, kernel, rest...);
}

}  // namespace

const cl_icd_dispatch* with_lifetimes_checked(const cl_icd_dispatch* driver) {
  book.driver = driver;
  book.checked = *driver;
  wrap<+1, &calls::clRetainContext, &calls::clRetainCommandQueue, &calls::clRetainMemObject,
       &calls::clRetainProgram, &calls::clRetainKernel, &calls::clRetainEvent,
       &calls::clRetainSampler>();
  wrap<-1, &calls::clReleaseContext, &calls::clReleaseCommandQueue, &calls::clReleaseMemObject,
       &calls::clReleaseProgram, &calls::clReleaseKernel, &calls::clReleaseEvent,
       &calls::clReleaseSampler>();
  wrap<0, &calls::clCreateContext, &calls::clCreateCommandQueue,
       &calls::clCreateCommandQueueWithProperties, &calls::clCreateBuffer,
       &calls::clCreateSubBuffer, &calls::clCreateImage, &calls::clCreateSampler,
       &calls::clCreateProgramWithSource, &calls::clCreateProgramWithBinary, &calls::clCreateKernel,
       &calls::clCreateUserEvent>();
  wrap<0, &calls::clGetContextInfo, &calls::clGetCommandQueueInfo, &calls::clGetMemObjectInfo,
       &calls::clGetProgramInfo, &calls::clGetProgramBuildInfo, &calls::clGetKernelInfo,
       &calls::clGetKernelArgInfo, &calls::clGetKernelWorkGroupInfo, &calls::clGetEventInfo,
       &calls::clGetEventProfilingInfo, &calls::clGetSupportedImageFormats>();
  wrap<0, &calls::clBuildProgram, &calls::clFlush, &calls::clFinish, &calls::clWaitForEvents,
       &calls::clSetUserEventStatus, &calls::clEnqueueReadBuffer, &calls::clEnqueueWriteBuffer,
       &calls::clEnqueueCopyBuffer, &calls::clEnqueueFillBuffer, &calls::clEnqueueMapBuffer,
       &calls::clEnqueueUnmapMemObject, &calls::clEnqueueReadImage, &calls::clEnqueueWriteImage,
       &calls::clEnqueueCopyBufferToImage, &calls::clEnqueueCopyImageToBuffer,
       &calls::clEnqueueTask, &calls::clEnqueueMarkerWithWaitList,
       &calls::clEnqueueBarrierWithWaitList>();
  book.checked.clSetKernelArg = set_argument;
  book.checked.clEnqueueNDRangeKernel = launch_with_live_arguments;
  return &book.checked;
}

void require_all_released() {
  for (const auto& [handle, each] : book.objects) {
    if (each.references > 0) {
      refuse("never released", each.kind);
    }
  }
}
