// Turns profiling on in every queue, and hides that from the program.
#include <cstdlib>
#include <optional>
#include <unordered_map>
#include <vector>

#include "commands.hpp"

namespace clperf::layer {
namespace {

using property_list = std::vector<cl_queue_properties>;

/// The queues that did not ask for profiling, with the properties that they did ask for.
struct altered_queues : std::unordered_map<cl_command_queue, property_list> {};

cl_command_queue noted(cl_command_queue queue, bool altered, const property_list& asked) {
  // Handlers run in reverse order, so this one comes before the driver's own.
  [[maybe_unused]] static const int registered = std::atexit(collect_all);
  const std::lock_guard lock(tables);
  lasting<altered_queues>().erase(queue);
  if (altered && queue != nullptr) {
    lasting<altered_queues>().emplace(queue, asked);
  }
  return queue;
}

std::optional<property_list> asked_of(cl_command_queue queue) {
  const std::lock_guard lock(tables);
  const auto found = lasting<altered_queues>().find(queue);
  return found == lasting<altered_queues>().end() ? std::nullopt : std::optional(found->second);
}

cl_command_queue create_queue(cl_context context, cl_device_id device,
                              cl_command_queue_properties bits, cl_int* status) {
  const counted_call call(setups);
  return noted(
      driver.clCreateCommandQueue(context, device, bits | CL_QUEUE_PROFILING_ENABLE, status),
      (bits & CL_QUEUE_PROFILING_ENABLE) == 0, {});
}

cl_command_queue create_queue_with(cl_context context, cl_device_id device,
                                   const cl_queue_properties* given, cl_int* status) {
  const counted_call call(setups);
  property_list asked;
  property_list used;
  cl_queue_properties bits = 0;
  for (const auto* pair = given; pair != nullptr && pair[0] != 0; pair += 2) {
    asked.insert(asked.end(), pair, pair + 2);
    if (pair[0] == CL_QUEUE_PROPERTIES) {
      bits = pair[1];
    } else {
      used.insert(used.end(), pair, pair + 2);
    }
  }
  asked.resize(asked.size() + (given != nullptr ? 1 : 0));
  used.insert(used.end(), {CL_QUEUE_PROPERTIES, bits | CL_QUEUE_PROFILING_ENABLE, 0});
  const bool alters = (bits & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) == 0;
  return noted(driver.clCreateCommandQueueWithProperties(context, device,
                                                         alters ? used.data() : given, status),
               alters, asked);
}

cl_int queue_info(cl_command_queue queue, cl_command_queue_info what, std::size_t room, void* value,
                  std::size_t* size) {
  const bool telling = what == CL_QUEUE_PROPERTIES || what == CL_QUEUE_PROPERTIES_ARRAY;
  const auto asked = telling ? asked_of(queue) : std::nullopt;
  if (asked && what == CL_QUEUE_PROPERTIES_ARRAY &&
      driver.clGetCommandQueueInfo(queue, what, 0, nullptr, size) == CL_SUCCESS) {
    return answer(asked->data(), asked->size() * sizeof(cl_queue_properties), room, value, size);
  }
  const cl_int status = driver.clGetCommandQueueInfo(queue, what, room, value, size);
  if (asked && status == CL_SUCCESS && value != nullptr) {
    *static_cast<cl_command_queue_properties*>(value) &= ~cl_ulong{CL_QUEUE_PROFILING_ENABLE};
  }
  return status;
}

cl_int profiling_info(cl_event event, cl_profiling_info what, std::size_t room, void* value,
                      std::size_t* size) {
  if (asked_of(info<cl_command_queue>(driver.clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE))) {
    return CL_PROFILING_INFO_NOT_AVAILABLE;
  }
  return driver.clGetEventProfilingInfo(event, what, room, value, size);
}

cl_int event_info(cl_event event, cl_event_info what, std::size_t room, void* value,
                  std::size_t* size) {
  const cl_int status = driver.clGetEventInfo(event, what, room, value, size);
  if (status != CL_SUCCESS || value == nullptr) {
    return status;
  }
  if (what == CL_EVENT_REFERENCE_COUNT && is_followed(event)) {
    --*static_cast<cl_uint*>(value);
  }
  return status;
}

// An event keeps its queue and context alive, and the program expects them to go.
cl_int release_queue(cl_command_queue queue) {
  const cl_int status = driver.clReleaseCommandQueue(queue);
  collect_some();
  return status;
}

}  // namespace

void hook_queues(cl_icd_dispatch& table) {
  table.clCreateCommandQueue = create_queue;
  table.clCreateCommandQueueWithProperties = create_queue_with;
  table.clGetCommandQueueInfo = queue_info;
  table.clGetEventProfilingInfo = profiling_info;
  table.clGetEventInfo = event_info;
  table.clReleaseCommandQueue = release_queue;
}

}  // namespace clperf::layer
