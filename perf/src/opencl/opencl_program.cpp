#include "opencl/opencl_program.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/compute/kernel.hpp>
#include <sstream>

#include "opencl/build_log.hpp"
#include "support/text.hpp"

namespace clperf {
namespace {

namespace compute = boost::compute;

std::vector<std::string> kernels_in(const compute::program& program) {
  std::istringstream listed(trimmed(program.get_info<std::string>(CL_PROGRAM_KERNEL_NAMES)));
  std::vector<std::string> names;
  for (std::string name; std::getline(listed, name, ';');) {
    names.push_back(name);
  }
  return names;
}

class built_kernel final : public kernel::implementation {
 public:
  built_kernel(std::shared_ptr<timed_queue> queue, const compute::program& program,
               const std::string& name)
      : queue_(std::move(queue)), name_(name), launching_("launching kernel " + name) {
    cl_int status = CL_SUCCESS;
    cl_kernel created = clCreateKernel(program.get(), name.c_str(), &status);
    if (status == CL_INVALID_KERNEL_NAME) {
      if (const auto names = kernels_in(program); std::ranges::count(names, name) == 0) {
        throw std::runtime_error(fmt::format("there is no kernel \"{}\"; the source has: {}", name,
                                             fmt::join(names, " ")));
      }
    }
    check_status(status, "finding kernel " + name);
    kernel_ = compute::kernel(created, false);
  }

  void set_argument(unsigned index, const void* value, std::size_t bytes) override {
    if (const cl_int status = clSetKernelArg(kernel_.get(), index, bytes, value)) {
      check_status(status, fmt::format("setting argument {} of kernel {}", index, name_));
    }
  }

  void enqueue(const launch_range& range) override {
    if (!launched_) {
      require_local_memory();
      launched_ = true;
    }
    queue_->enqueue(launching_, [&](cl_command_queue queue, cl_event* event) {
      const bool shifted = range.offset != decltype(range.offset){};
      const cl_int status = clEnqueueNDRangeKernel(
          queue, kernel_.get(), range.dimensions, shifted ? range.offset.data() : nullptr,
          range.global.data(), range.local[0] == 0 ? nullptr : range.local.data(), 0, nullptr,
          event);
      // Only a refusal tells: NVIDIA's driver launches groups above the limit that it reports.
      if (status != CL_SUCCESS) {
        require_work_group(range.local[0] * range.local[1] * range.local[2]);
      }
      return status;
    });
  }

  std::size_t max_work_group() override {
    return kernel_.get_work_group_info<std::size_t>(queue_->raw().get_device(),
                                                    CL_KERNEL_WORK_GROUP_SIZE);
  }

  std::vector<kernel_parameter> parameters() override {
    std::vector<kernel_parameter> found(kernel_.arity());
    try {
      for (std::size_t i = 0; i < found.size(); ++i) {
        const auto space = kernel_.get_arg_info<cl_uint>(i, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
        found[i] = {trimmed(kernel_.get_arg_info<std::string>(i, CL_KERNEL_ARG_NAME)),
                    trimmed(kernel_.get_arg_info<std::string>(i, CL_KERNEL_ARG_TYPE_NAME)),
                    space == CL_KERNEL_ARG_ADDRESS_GLOBAL     ? "global"
                    : space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? "constant"
                    : space == CL_KERNEL_ARG_ADDRESS_LOCAL    ? "local"
                                                              : "private"};
      }
    } catch (const compute::opencl_error&) {  // NOLINT(bugprone-empty-catch)
      // The count alone still says something.
    }
    return found;
  }

  void* handle() override { return kernel_.get(); }

 private:
  void require_work_group(std::size_t items) {
    if (items > max_work_group()) {
      throw unsupported(fmt::format("kernel {} takes at most {} work-items a group here, not {}",
                                    name_, max_work_group(), items));
    }
  }

  // PoCL aborts where other drivers return an error.
  void require_local_memory() {
    const compute::device device = queue_->raw().get_device();
    const auto needed = kernel_.get_work_group_info<cl_ulong>(device, CL_KERNEL_LOCAL_MEM_SIZE);
    // NVIDIA's driver counts a few bytes of its own, which it does not hold against the limit.
    constexpr cl_ulong slack = 64;
    if (needed > device.local_memory_size() + slack) {
      throw unsupported(fmt::format("kernel {} needs {} bytes of local memory, and there are {}",
                                    name_, needed, device.local_memory_size()));
    }
  }

  std::shared_ptr<timed_queue> queue_;
  std::string name_;
  std::string launching_;
  compute::kernel kernel_;
  bool launched_ = false;
};

class built_program final : public program {
 public:
  built_program(std::shared_ptr<timed_queue> queue, compute::program built)
      : queue_(std::move(queue)), program_(std::move(built)) {}

  clperf::kernel kernel(const std::string& name) override {
    return clperf::kernel(std::make_shared<built_kernel>(queue_, program_, name));
  }
  std::vector<std::string> kernel_names() override { return kernels_in(program_); }

 private:
  std::shared_ptr<timed_queue> queue_;
  compute::program program_;
};

}  // namespace

launch_range launch_range::of(const std::vector<std::size_t>& global_sizes,
                              const std::vector<std::size_t>& local_sizes) {
  launch_range range(0);
  if (global_sizes.empty() || global_sizes.size() > range.global.size() ||
      (!local_sizes.empty() && local_sizes.size() != global_sizes.size())) {
    throw std::invalid_argument(fmt::format("a launch cannot have {} global and {} local sizes",
                                            global_sizes.size(), local_sizes.size()));
  }
  range.dimensions = global_sizes.size();
  std::copy(global_sizes.begin(), global_sizes.end(), range.global.begin());
  std::copy(local_sizes.begin(), local_sizes.end(), range.local.begin());
  return range;
}

compute::program build_program(const compute::context& context, const compute::device& device,
                               const std::string& name, const std::string& source,
                               const std::string& options) {
  auto program = compute::program::create_with_source(source, context);
  // Some drivers print a count of warnings to stderr, with no way to read them.
  const std::string quiet = "-w " + options;
  cl_device_id id = device.id();
  const cl_int status = clBuildProgram(program.get(), 1, &id, quiet.c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) {
    return program;
  }
  const auto log = with_source_places(
      trimmed(program.get_build_info<std::string>(CL_PROGRAM_BUILD_LOG, device)), source);
  throw std::runtime_error(
      fmt::format("{} does not build{}:\n{}", name,
                  status == CL_INVALID_BUILD_OPTIONS ? " with the options " + trimmed(options) : "",
                  log.empty() ? compute::opencl_error::to_string(status) : log));
}

std::shared_ptr<program> program_on(std::shared_ptr<timed_queue> queue, compute::program built) {
  return std::make_shared<built_program>(std::move(queue), std::move(built));
}

}  // namespace clperf
