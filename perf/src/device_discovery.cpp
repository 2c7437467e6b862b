#include <fmt/core.h>

#include <boost/compute/device.hpp>
#include <boost/compute/platform.hpp>

#include "devices.hpp"
#include "text.hpp"

namespace clperf {
namespace {

namespace compute = boost::compute;

// From cl_nv_device_attribute_query.
constexpr cl_device_info nvidia_capability_major = 0x4000;
constexpr cl_device_info nvidia_capability_minor = 0x4001;
constexpr cl_device_info nvidia_pci_bus = 0x4008;

device_info describe(const compute::platform& platform, const compute::device& device) {
  device_info info;
  info.name = trimmed(device.name());
  info.vendor = trimmed(device.vendor());
  info.platform = trimmed(platform.name());
  info.driver = trimmed(device.driver_version());
  info.type = (device.type() & CL_DEVICE_TYPE_GPU) != 0   ? "gpu"
              : (device.type() & CL_DEVICE_TYPE_CPU) != 0 ? "cpu"
                                                          : "other";
  // A CPU's speed depends on the machine around it, so its key names the site.
  const std::string prefix = slug(info.name).starts_with("cpu-") ? "" : "cpu ";
  info.key = slug(info.type == "cpu" ? prefix + info.name + " " + site_name() : info.name);
  info.compute_units = std::max(1U, device.compute_units());
  info.max_work_group =
      std::min(device.max_work_group_size(),
               device.get_info<std::vector<std::size_t>>(CL_DEVICE_MAX_WORK_ITEM_SIZES).at(0));
  info.local_bytes = device.local_memory_size();
  info.global_bytes = device.global_memory_size();
  info.max_allocation_bytes = device.max_memory_alloc_size();
  info.cache_bytes = device.get_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
  info.fp64 = device.supports_extension("cl_khr_fp64");
  if (device.supports_extension("cl_nv_device_attribute_query")) {
    info.nvidia_architecture = 10 * device.get_info<cl_int>(nvidia_capability_major) +
                               device.get_info<cl_int>(nvidia_capability_minor);
    info.pci_bus = device.get_info<cl_int>(nvidia_pci_bus);
  }
  info.id = device.id();
  return info;
}

}  // namespace

std::vector<device_info> find_devices() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
    return {};
  }
  std::vector<cl_platform_id> platforms(count);
  clGetPlatformIDs(count, platforms.data(), nullptr);

  std::vector<device_info> found;
  for (std::size_t p = 0; p < platforms.size(); ++p) {
    try {
      const compute::platform platform(platforms[p]);
      const auto devices = platform.devices();
      for (std::size_t d = 0; d < devices.size(); ++d) {
        found.push_back(describe(platform, devices[d]));
        found.back().index = fmt::format("{}:{}", p, d);
      }
    } catch (const compute::opencl_error& error) {
      fmt::print(stderr, "warning: platform {} is passed over: {}\n", p, error.what());
    }
  }
  return found;
}

}  // namespace clperf
