// The OpenCL objects behind a case, for timing a library. They stay the harness's: a workload
// neither releases them nor keeps them past its end.
#pragma once

#include <CL/cl.h>

#include "clperf/state.hpp"

namespace clperf {

/// Device time then runs from marker to marker, around whatever is enqueued.
inline cl_command_queue queue_of(state& state) {
  return static_cast<cl_command_queue>(state.queue());
}

inline cl_context context_of(state& state) { return static_cast<cl_context>(state.context()); }

inline cl_device_id device_of(const state& state) {
  return static_cast<cl_device_id>(state.device().id);
}

inline cl_mem mem_of(const any_buffer& buffer) { return static_cast<cl_mem>(buffer.handle()); }

/// Calls `command(cl_command_queue, cl_event*)`. See `state::enqueue`.
template <typename Command>
void enqueue(state& state, const Command& command) {
  state.enqueue([&](void* queue, void* event) {
    command(static_cast<cl_command_queue>(queue), static_cast<cl_event*>(event));
  });
}

}  // namespace clperf
