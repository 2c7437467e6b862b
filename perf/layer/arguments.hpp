#pragma once

#include <array>
#include <vector>

#include "programs.hpp"

namespace clperf::layer {

/// A buffer or an image that is an argument.
struct memory {
  cl_mem object;
  std::size_t index, bytes;
  std::array<std::size_t, 3> region;  ///< Zero for a buffer.
};

struct kernel_arguments {
  std::vector<json> described;
  std::vector<memory> memories;
  bool reaches_shared = false;
};

/// From now on, arguments are remembered, programs tell their types, and all memory can be read.
void follow_arguments(cl_icd_dispatch& table);

/// For an argument that an extension's function has set to an address.
void note_pointer_argument(cl_kernel kernel, cl_uint index);

kernel_arguments arguments_of(cl_kernel kernel);

/// What is enqueued next comes after all that the launch waits for, even on a queue that is out of
/// order.
cl_int hold_back(const launch& call);

cl_int start_reading(cl_command_queue queue, const memory& from, void* to);

/// False while a wait might never end, since the program has yet to set an event.
bool may_wait();

}  // namespace clperf::layer
