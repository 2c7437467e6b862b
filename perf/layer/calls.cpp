// Counts launches, transfers and waits.
#include <tuple>

#include "body_mark.hpp"
#include "capture.hpp"
#include "commands.hpp"
#include "digests.hpp"
#include "programs.hpp"
#include "survey.hpp"

namespace clperf::layer {
namespace {

using calls = cl_icd_dispatch;

template <auto Call, row_number Row, typename Result = cl_int>
Result plain(auto... arguments) {
  if (book->rests != 0) {
    return (driver.*Call)(arguments...);
  }
  const counted_call call(Row, 0, Row == waits);
  return (driver.*Call)(arguments...);
}

// Where the arguments of a transfer say how much it moves, counted from the one after the queue.
struct layout {
  int extent = -1;  ///< A number of bytes, or a region of three.
  int blocking = -1;
  int image = -1;  ///< If the region is in pixels.
};

template <layout Where>
std::uint64_t bytes_moved(const auto& arguments) {
  if constexpr (Where.extent < 0) {
    return 0;
  } else if constexpr (const auto extent = std::get<Where.extent>(arguments);
                       std::integral<decltype(extent)>) {
    return extent;
  } else {
    std::size_t each = 1;
    if constexpr (Where.image >= 0) {
      each = info<std::size_t>(driver.clGetImageInfo, std::get<Where.image>(arguments),
                               CL_IMAGE_ELEMENT_SIZE);
    }
    return extent == nullptr ? 0 : each * extent[0] * extent[1] * extent[2];
  }
}

template <layout Where>
bool blocks(const auto& arguments) {
  if constexpr (Where.blocking < 0) {
    return false;
  } else {
    return std::get<Where.blocking>(arguments) != CL_FALSE;
  }
}

// The last argument is the event.
template <auto Call, row_number Row, layout Where>
cl_int transfer(cl_command_queue queue, auto... rest) {
  std::tuple arguments(rest...);
  cl_event*& event = std::get<sizeof...(rest) - 1>(arguments);
  return enqueue(Row, bytes_moved<Where>(arguments), blocks<Where>(arguments), queue, event,
                 [&](cl_event* place) {
                   event = place;
                   return std::apply(driver.*Call, std::tuple_cat(std::tuple(queue), arguments));
                 });
}

// The last arguments are the event and the status.
template <auto Call, layout Where>
void* map(cl_command_queue queue, auto... rest) {
  std::tuple arguments(rest...);
  cl_event*& event = std::get<sizeof...(rest) - 2>(arguments);
  void* mapped = nullptr;
  enqueue(maps, bytes_moved<Where>(arguments), blocks<Where>(arguments), queue, event,
          [&](cl_event* place) {
            event = place;
            mapped = std::apply(driver.*Call, std::tuple_cat(std::tuple(queue), arguments));
            return mapped != nullptr ? CL_SUCCESS : CL_MAP_FAILURE;
          });
  return mapped;
}

template <typename T>
std::span<const T> given(const T* first, std::size_t count) {
  return {first, first != nullptr ? count : 0};
}

cl_int launch_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                    const std::size_t* offset, const std::size_t* global, const std::size_t* local,
                    cl_uint count, const cl_event* after, cl_event* event) {
  const auto submit = [&](cl_event* place) {
    return driver.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count,
                                         after, place);
  };
  if (book->rests != 0 || queue == nullptr || kernel == nullptr || dimensions > 3) {
    return submit(event);
  }
  const launch call{queue,
                    kernel,
                    given(offset, dimensions),
                    given(global, dimensions),
                    given(local, dimensions),
                    given(after, count)};
  const std::uint64_t row = row_of(call);
  if (captures_all()) {
    survey(call, row);
  }
  const auto counted = [&] { return enqueue(row, 0, false, queue, event, submit); };
  const cl_int status = is_captured(call) ? capture(call, counted)
                        : wants_digests   ? with_digests(call, counted)
                                          : counted();
  if (status == CL_SUCCESS) {
    count_launch(queue);
  } else {
    tell_failure("clEnqueueNDRangeKernel", status, facts_of(kernel).name);
  }
  return status;
}

cl_int launch_task(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event* after,
                   cl_event* event) {
  constexpr std::size_t one = 1;
  return launch_range(queue, kernel, 1, nullptr, &one, &one, count, after, event);
}

cl_int platform_info(cl_platform_id platform, cl_platform_info what, std::size_t room, void* value,
                     std::size_t* size) {
  if (what != body_begins && what != body_ends) {
    return driver.clGetPlatformInfo(platform, what, room, value, size);
  }
  if (book->rests != 0) {
    return CL_SUCCESS;
  }
  mark_body(what == body_begins);
  // One trial shows all, and a CPU could take minutes over a launch that is meant for a GPU.
  if (what == body_ends && captures_all()) {
    std::_Exit(0);
  }
  return CL_SUCCESS;
}

void hook_transfers(cl_icd_dispatch& table) {
#define CLPERF_TRANSFER(name, row, ...) \
  table.name = transfer<&calls::name, row, layout{__VA_ARGS__}>
  CLPERF_TRANSFER(clEnqueueReadBuffer, reads, .extent = 3, .blocking = 1);
  CLPERF_TRANSFER(clEnqueueWriteBuffer, writes, .extent = 3, .blocking = 1);
  CLPERF_TRANSFER(clEnqueueReadBufferRect, reads, .extent = 4, .blocking = 1);
  CLPERF_TRANSFER(clEnqueueWriteBufferRect, writes, .extent = 4, .blocking = 1);
  CLPERF_TRANSFER(clEnqueueReadImage, reads, .extent = 3, .blocking = 1, .image = 0);
  CLPERF_TRANSFER(clEnqueueWriteImage, writes, .extent = 3, .blocking = 1, .image = 0);
  CLPERF_TRANSFER(clEnqueueCopyBuffer, copies, .extent = 4);
  CLPERF_TRANSFER(clEnqueueCopyBufferRect, copies, .extent = 4);
  CLPERF_TRANSFER(clEnqueueCopyImage, copies, .extent = 4, .image = 0);
  CLPERF_TRANSFER(clEnqueueCopyImageToBuffer, copies, .extent = 3, .image = 0);
  CLPERF_TRANSFER(clEnqueueCopyBufferToImage, copies, .extent = 4, .image = 1);
  CLPERF_TRANSFER(clEnqueueSVMMemcpy, copies, .extent = 3, .blocking = 0);
  CLPERF_TRANSFER(clEnqueueMigrateMemObjects, copies, .extent = -1);
  CLPERF_TRANSFER(clEnqueueFillBuffer, fills, .extent = 4);
  CLPERF_TRANSFER(clEnqueueFillImage, fills, .extent = 3, .image = 0);
  CLPERF_TRANSFER(clEnqueueSVMMemFill, fills, .extent = 3);
  CLPERF_TRANSFER(clEnqueueSVMMap, maps, .extent = 3, .blocking = 0);
  CLPERF_TRANSFER(clEnqueueUnmapMemObject, unmaps, .extent = -1);
  CLPERF_TRANSFER(clEnqueueSVMUnmap, unmaps, .extent = -1);
#undef CLPERF_TRANSFER
  table.clEnqueueMapBuffer = map<&calls::clEnqueueMapBuffer, layout{.extent = 4, .blocking = 1}>;
  table.clEnqueueMapImage =
      map<&calls::clEnqueueMapImage, layout{.extent = 4, .blocking = 1, .image = 0}>;
}

}  // namespace

void hook_calls(cl_icd_dispatch& table) {
  hook_transfers(table);
  table.clEnqueueNDRangeKernel = launch_range;
  table.clEnqueueTask = launch_task;
  table.clFinish = plain<&calls::clFinish, waits>;
  table.clWaitForEvents = plain<&calls::clWaitForEvents, waits>;
  table.clGetDeviceIDs = plain<&calls::clGetDeviceIDs, setups>;
  table.clCreateContext = plain<&calls::clCreateContext, setups, cl_context>;
  table.clCreateContextFromType = plain<&calls::clCreateContextFromType, setups, cl_context>;
  table.clGetPlatformInfo = platform_info;
}

}  // namespace clperf::layer
