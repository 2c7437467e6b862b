#include "clperf/generic_reduce.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <boost/compute/buffer.hpp>
#include <boost/compute/kernel.hpp>
#include <utility>

#include "opencl/devices.hpp"
#include "opencl/kernel_files.hpp"
#include "opencl/opencl_program.hpp"

namespace clperf {

namespace compute = boost::compute;

namespace {

// Each body keeps its own name and line numbers in the build log.
std::string steps_source(const generic_reduce::steps& bodies) {
  return fmt::format(R"(#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#line 1 "declarations"
{}
typedef {} input_t;
typedef {} output_t;
#define STEP static inline __attribute__((always_inline)) output_t
STEP initialize(void) {{
#line 1 "initialize"
{}
}}
STEP transform(input_t value, ulong index) {{
#line 1 "transform"
{}
}}
STEP combine(output_t a, output_t b) {{
#line 1 "combine"
{}
}}
kernel void type_sizes(global uint* bytes) {{
  bytes[0] = sizeof(input_t);
  bytes[1] = sizeof(output_t);
}}
)",
                     bodies.declarations, bodies.input, bodies.output, bodies.initialize,
                     bodies.transform, bodies.combine);
}

}  // namespace

struct generic_reduce::implementation {
  compute::context context;
  compute::kernel kernel;
  compute::kernel finish;  ///< Null where one launch is enough.
  compute::buffer shared;
  compute::event previous;
  compute::command_queue previous_queue;
  device_info info;
  std::size_t input_bytes = 0;
  std::size_t output_bytes = 0;
  std::size_t work_group = 1;
  std::size_t tile = 0;
  std::size_t most_groups = 0;

  // Only the device's compiler knows how large the caller's types are.
  void find_type_sizes(compute::command_queue& queue, const std::string& bodies) {
    std::array<cl_uint, 2> bytes{};
    const compute::buffer answer(context, sizeof(bytes));
    auto ask = build_program(context, queue.get_device(), "generic_reduce", bodies, "")
                   .create_kernel("type_sizes");
    ask.set_arg(0, answer.get());
    queue.enqueue_1d_range_kernel(ask, 0, 1, 1);
    queue.enqueue_read_buffer(answer, 0, sizeof(bytes), bytes.data());
    input_bytes = bytes[0];
    output_bytes = bytes[1];
    if (input_bytes == 0 || output_bytes == 0 || output_bytes % 4 != 0) {
      throw std::invalid_argument(fmt::format(
          "generic_reduce's output type has {} bytes; it needs a multiple of 4", output_bytes));
    }
  }

  void build(const compute::device& device, const std::string& source) {
    info = describe_device(device.id());
    const bool on_cpu = best_path(info) == kernel_path::cpu;
    const bool nvidia = info.nvidia_architecture > 0;
    // One load takes a cache line on a CPU, and 16 bytes on a GPU.
    const std::size_t chunk = on_cpu ? 64 : 16;
    const std::size_t width = chunk % input_bytes == 0 ? chunk / input_bytes : 1;
    const std::size_t items = on_cpu ? 4096 : 4;
    std::size_t limit = std::min<std::size_t>(
        {on_cpu ? 1U : 512U, info.max_work_group, info.local_bytes / 2 / output_bytes});
    do {
      work_group = std::bit_floor(std::max<std::size_t>(limit, 1));
      constexpr std::size_t warp = 32;
      const bool in_warps = best_path(info) == kernel_path::ptx && work_group >= warp;
      const defines macros = {{"T", "output_t"},
                              {"WIDTH", "1"},
                              {"LANES", std::to_string(width)},
                              {"CHUNK_BYTES", std::to_string(chunk % input_bytes == 0 ? chunk : 1)},
                              {"ITEMS", std::to_string(items)},
                              {"WORK_GROUP", std::to_string(work_group)},
                              {"PATH_CPU", on_cpu ? "1" : "0"},
                              {"PATH_PTX", in_warps ? "1" : "0"},
                              {"NVIDIA", nvidia ? "1" : "0"}};
      const auto program = build_program(context, device, "generic_reduce", source,
                                         as_options(macros) + atomics_options(info));
      kernel = program.create_kernel("generic_reduce");
      if (!orders_groups(info)) {
        finish = program.create_kernel("finish_reduce");
      }
      limit = kernel.get_work_group_info<std::size_t>(device, CL_KERNEL_WORK_GROUP_SIZE);
      // NVIDIA's driver reports 256 for any kernel, and fits the registers to the required size.
    } while (!nvidia && work_group > std::max<std::size_t>(limit, 1));
    tile = work_group * width * items;
    most_groups = (on_cpu ? 64 : 32) * std::size_t{info.compute_units};
  }

  void require_room(cl_mem buffer, std::size_t count, std::size_t bytes, const char* role) const {
    const std::size_t room = compute::buffer(buffer).size() / bytes;
    if (count > room) {
      throw std::length_error(
          fmt::format("generic_reduce's {} holds {} elements, not {}", role, room, count));
    }
  }
};

generic_reduce::generic_reduce(cl_context context, cl_device_id device, const steps& bodies,
                               const std::string& kernel_dir)
    : built_(std::make_shared<implementation>()) {
  implementation& own = *built_;
  own.context = compute::context(context);
  compute::command_queue queue(own.context, compute::device(device));
  const std::string source = steps_source(bodies);
  own.find_type_sizes(queue, source);
  own.build(queue.get_device(), source + kernel_files(kernel_dir).source("generic_reduce.cl"));
  const std::vector<std::byte> zeros(sizeof(cl_ulong) *
                                     (1 + own.most_groups * own.output_bytes / 4));
  own.shared = compute::buffer(own.context, zeros.size());
  queue.enqueue_write_buffer(own.shared, 0, zeros.size(), zeros.data());
}

void generic_reduce::enqueue(cl_command_queue queue, cl_mem input, std::size_t count, cl_mem result,
                             std::span<const cl_event> wait_list, cl_event* done) const {
  implementation& own = *built_;
  own.require_room(input, count, own.input_bytes, "input");
  own.require_room(result, 1, own.output_bytes, "result");
  own.kernel.set_args(cl_ulong{count}, input, result, own.shared.get());

  // Runs share their scratch memory, so on another queue or out of order they must not overlap.
  std::vector<cl_event> after(wait_list.begin(), wait_list.end());
  if (own.previous.get() != nullptr && own.previous.status() > CL_COMPLETE) {
    own.previous_queue.flush();
    after.push_back(own.previous.get());
  }
  const std::size_t groups = reduction_groups(own.info, own.work_group,
                                              (count + own.tile - 1) / own.tile, own.most_groups);
  const std::size_t global = groups * own.work_group;
  compute::event launched;
  check_status(
      clEnqueueNDRangeKernel(queue, own.kernel.get(), 1, nullptr, &global, &own.work_group,
                             after.size(), after.empty() ? nullptr : after.data(), &launched.get()),
      "launching generic_reduce");
  if (own.finish.get() != nullptr && groups > 1) {
    own.finish.set_args(static_cast<cl_uint>(groups), result, own.shared.get());
    const compute::event first = std::exchange(launched, {});
    check_status(clEnqueueNDRangeKernel(queue, own.finish.get(), 1, nullptr, &own.work_group,
                                        &own.work_group, 1, &first.get(), &launched.get()),
                 "launching finish_reduce");
  }
  own.previous = launched;
  own.previous_queue = compute::command_queue(queue);
  if (done != nullptr) {
    clRetainEvent(*done = launched.get());
  }
}

std::function<void(void*)> generic_reduce::start(cl_command_queue queue, cl_mem input,
                                                 std::size_t count,
                                                 std::span<const cl_event> wait_list,
                                                 std::size_t bytes) const {
  if (bytes != built_->output_bytes) {
    throw std::invalid_argument(
        fmt::format("generic_reduce's output has {} bytes on the device and {} on the host",
                    built_->output_bytes, bytes));
  }
  const compute::buffer result(built_->context, bytes);
  enqueue(queue, input, count, result.get(), wait_list);
  clFlush(queue);
  // The read waits for the caller, so a future that is dropped leaves nothing writing to the host.
  // It may outlive this object and the caller's context.
  return [=, context = built_->context, own = built_->previous_queue, reduced = built_->previous](
             void* to) mutable { own.enqueue_read_buffer(result, 0, bytes, to, reduced); };
}

}  // namespace clperf
