// Counts the work that programs hand over through extensions' functions: command buffers, and
// Intel's unified shared memory. The loader's table has no place for those.
#include <map>
#include <string_view>

#include "arguments.hpp"
#include "commands.hpp"
#include "devices.hpp"
#include "memory.hpp"

namespace clperf::layer {
namespace {

using command_buffer = void*;

// The driver's own function, for each of ours.
template <auto Ours>
std::atomic<decltype(Ours)> theirs = nullptr;

struct replays {
  std::map<command_buffer, cl_command_queue> queues;
  std::uint64_t row = 0;
};

command_buffer create_commands(cl_uint count, const cl_command_queue* queues,
                               const void* properties, cl_int* status) {
  command_buffer made = theirs<create_commands>.load()(count, queues, properties, status);
  if (made != nullptr && count > 0) {
    const std::lock_guard lock(tables);
    lasting<replays>().queues[made] = queues[0];
  }
  return made;
}

// All replays count as one kernel, since their events do not tell the launches in them apart.
std::uint64_t row_of_replays(cl_command_queue queue) {
  auto* device = info<cl_device_id>(driver.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  const std::string name = text_info(driver.clGetDeviceInfo, device, CL_DEVICE_NAME);
  const std::size_t position = position_of(device);
  const std::lock_guard lock(tables);
  std::uint64_t& row = lasting<replays>().row;
  if (row == 0) {
    row = new_row(json()
                      .add("kernel", std::string("command-buffers"))
                      .add("of_program", 0)
                      .add("position", position)
                      .add("device", name));
  }
  return row;
}

cl_int replay_commands(cl_uint queue_count, cl_command_queue* queues, command_buffer commands,
                       cl_uint count, const cl_event* after, cl_event* event) {
  const auto submit = [&](cl_event* place) {
    return theirs<replay_commands>.load()(queue_count, queues, commands, count, after, place);
  };
  std::unique_lock lock(tables);
  cl_command_queue queue = queue_count > 0 ? queues[0] : lasting<replays>().queues[commands];
  lock.unlock();
  if (queue == nullptr) {
    return submit(event);
  }
  // Some drivers time only the end of a replay, so a marker stands for its start.
  cl_event start = nullptr;
  driver.clEnqueueMarkerWithWaitList(queue, count, after, &start);
  const cl_int status = enqueue(row_of_replays(queue), 0, false, queue, event, submit, start);
  if (status == CL_SUCCESS) {
    count_launch(queue);
  }
  return status;
}

cl_int copy_shared(cl_command_queue queue, cl_bool blocking, void* to, const void* from,
                   std::size_t bytes, cl_uint count, const cl_event* after, cl_event* event) {
  return enqueue(copies, bytes, blocking != CL_FALSE, queue, event, [&](cl_event* place) {
    return theirs<copy_shared>.load()(queue, blocking, to, from, bytes, count, after, place);
  });
}

cl_int fill_shared(cl_command_queue queue, void* to, const void* pattern, std::size_t each,
                   std::size_t bytes, cl_uint count, const cl_event* after, cl_event* event) {
  return enqueue(fills, bytes, false, queue, event, [&](cl_event* place) {
    return theirs<fill_shared>.load()(queue, to, pattern, each, bytes, count, after, place);
  });
}

cl_int set_shared(cl_command_queue queue, void* to, cl_int value, std::size_t bytes, cl_uint count,
                  const cl_event* after, cl_event* event) {
  return enqueue(fills, bytes, false, queue, event, [&](cl_event* place) {
    return theirs<set_shared>.load()(queue, to, value, bytes, count, after, place);
  });
}

cl_int migrate_shared(cl_command_queue queue, const void* memory, std::size_t bytes,
                      cl_mem_migration_flags flags, cl_uint count, const cl_event* after,
                      cl_event* event) {
  return enqueue(copies, bytes, false, queue, event, [&](cl_event* place) {
    return theirs<migrate_shared>.load()(queue, memory, bytes, flags, count, after, place);
  });
}

// It is no device memory, so it does not count towards the peak.
void* allocate_on_host(cl_context context, const void* properties, std::size_t bytes,
                       cl_uint alignment, cl_int* status) {
  const counted_call call(allocations, bytes);
  return theirs<allocate_on_host>.load()(context, properties, bytes, alignment, status);
}

template <bool OnDeviceAlone>
void* allocate_shared(cl_context context, cl_device_id device, const void* properties,
                      std::size_t bytes, cl_uint alignment, cl_int* status) {
  const counted_call call(allocations, bytes);
  const auto allocate = theirs<allocate_shared<OnDeviceAlone>>.load();
  return hold(allocate(context, device, properties, bytes, alignment, status), bytes);
}

template <bool Blocking>
cl_int free_shared(cl_context context, void* memory) {
  const counted_call call(releases);
  let_go(memory);
  return theirs<free_shared<Blocking>>.load()(context, memory);
}

cl_int set_pointer_argument(cl_kernel kernel, cl_uint index, const void* pointer) {
  note_pointer_argument(kernel, index);
  return theirs<set_pointer_argument>.load()(kernel, index, pointer);
}

// A function has one counterpart, so that of a second platform cannot be counted.
template <auto Ours>
void* standing_in_for(void* found, const char* name) {
  auto* const function = reinterpret_cast<decltype(Ours)>(found);
  decltype(Ours) known = nullptr;
  if (theirs<Ours>.compare_exchange_strong(known, function) || known == function) {
    return reinterpret_cast<void*>(Ours);
  }
  tell(json().add("unseen", std::string(name)));
  return found;
}

void* function_of(cl_platform_id platform, const char* name) {
  using wrap = void* (*)(void*, const char*);
  constexpr std::pair<std::string_view, wrap> ours[] = {
      {"clCreateCommandBufferKHR", standing_in_for<create_commands>},
      {"clEnqueueCommandBufferKHR", standing_in_for<replay_commands>},
      {"clEnqueueMemcpyINTEL", standing_in_for<copy_shared>},
      {"clEnqueueMemFillINTEL", standing_in_for<fill_shared>},
      {"clEnqueueMemsetINTEL", standing_in_for<set_shared>},
      {"clEnqueueMigrateMemINTEL", standing_in_for<migrate_shared>},
      {"clHostMemAllocINTEL", standing_in_for<allocate_on_host>},
      {"clDeviceMemAllocINTEL", standing_in_for<allocate_shared<true>>},
      {"clSharedMemAllocINTEL", standing_in_for<allocate_shared<false>>},
      {"clSetKernelArgMemPointerINTEL", standing_in_for<set_pointer_argument>},
      {"clMemFreeINTEL", standing_in_for<free_shared<false>>},
      {"clMemBlockingFreeINTEL", standing_in_for<free_shared<true>>},
  };
  void* found = driver.clGetExtensionFunctionAddressForPlatform(platform, name);
  for (const auto& [known, wrapped] : ours) {
    if (found != nullptr && known == name) {
      return wrapped(found, name);
    }
  }
  return found;
}

}  // namespace

void hook_extensions(cl_icd_dispatch& table) {
  table.clGetExtensionFunctionAddressForPlatform = function_of;
}

}  // namespace clperf::layer
