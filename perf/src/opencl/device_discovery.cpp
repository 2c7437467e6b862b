#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <boost/compute/device.hpp>
#include <boost/compute/platform.hpp>
#include <cstdlib>
#include <filesystem>

#include "clperf/input.hpp"
#include "opencl/devices.hpp"
#include "support/text.hpp"

namespace clperf {
namespace {

namespace compute = boost::compute;

// From cl_nv_device_attribute_query.
constexpr cl_device_info nvidia_capability_major = 0x4000;
constexpr cl_device_info nvidia_capability_minor = 0x4001;
constexpr cl_device_info nvidia_pci_bus = 0x4008;
constexpr cl_device_info nvidia_pci_domain = 0x400A;
// From cl_amd_device_attribute_query, cl_khr_pci_bus_info, cl_khr_device_uuid and OpenCL 3.0.
constexpr cl_device_info amd_board_name = 0x4038;
constexpr cl_device_info khr_pci_bus_info = 0x410F;
constexpr cl_device_info khr_uuid = 0x106A;
constexpr cl_device_info atomic_memory_capabilities = 0x1063;
constexpr cl_bitfield atomic_order_acq_rel = 1U << 1U;
constexpr cl_bitfield atomic_scope_device = 1U << 5U;

// For what only some versions of a driver answer.
template <typename T>
std::optional<T> optional_info(const compute::device& device, cl_device_info what) {
  T value{};
  const cl_int status = clGetDeviceInfo(device.id(), what, sizeof(value), &value, nullptr);
  return status == CL_SUCCESS ? std::optional(value) : std::nullopt;
}

// AMD's driver names the architecture, which many cards share. It stays in the name, because many
// integrated GPUs share the board's name "AMD Radeon Graphics".
void name_amd_board(const compute::device& device, device_info& info) {
  if (info.type != "gpu" || !device.supports_extension("cl_amd_device_attribute_query")) {
    return;
  }
  const auto text = optional_info<std::array<char, 256>>(device, amd_board_name);
  const std::string board = text ? trimmed({text->begin(), text->end()}) : "";
  if (!board.empty() && board != info.name) {
    info.amd_architecture = info.name;
    // Settings follow a colon, as in "gfx90a:sramecc+:xnack-".
    info.name = fmt::format("{} ({})", board, info.name.substr(0, info.name.find(':')));
  }
}

// It goes into baselines that are published, so it must not give the UUID away.
std::string serial_of(const compute::device& device) {
  const auto uuid = optional_info<std::array<std::uint64_t, 2>>(device, khr_uuid);
  return uuid ? fmt::format("{:08x}", scramble(scramble((*uuid)[0]) + (*uuid)[1]) >> 32U) : "";
}

std::string atomics_standard_of(const compute::device& device) {
  if (!device.check_version(3, 0)) {
    const auto language = device.get_info<std::string>(CL_DEVICE_OPENCL_C_VERSION);
    return language.starts_with("OpenCL C 2.") ? "CL2.0" : "";
  }
  constexpr cl_bitfield needed = atomic_order_acq_rel | atomic_scope_device;
  const auto offered = optional_info<cl_bitfield>(device, atomic_memory_capabilities);
  return (offered.value_or(0) & needed) == needed ? "CL3.0" : "";
}

std::vector<cl_platform_id> platform_ids() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
    return {};
  }
  std::vector<cl_platform_id> platforms(count);
  clGetPlatformIDs(count, platforms.data(), nullptr);
  return platforms;
}

// PoCL shows no device if it cannot make its cache. Empty unless that is so.
std::string pocl_cache_fault() {
  for (const auto& [variable, below] :
       {std::pair("POCL_CACHE_DIR", ""), std::pair("XDG_CACHE_HOME", "/pocl/kcache"),
        std::pair("HOME", "/.cache/pocl/kcache")}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0') {
      const std::string folder = value + std::string(below);
      std::error_code failure;
      std::filesystem::create_directories(folder, failure);
      return !failure && access(folder.c_str(), W_OK) == 0
                 ? ""
                 : fmt::format("PoCL cannot write its kernel cache {}; set POCL_CACHE_DIR", folder);
    }
  }
  return {};
}

}  // namespace

device_info describe_device(void* id) {
  const compute::device device(static_cast<cl_device_id>(id));
  device_info info;
  info.name = trimmed(device.name());
  info.vendor = trimmed(device.vendor());
  info.platform = trimmed(device.platform().name());
  info.driver = trimmed(device.driver_version());
  info.type = (device.type() & CL_DEVICE_TYPE_GPU) != 0   ? "gpu"
              : (device.type() & CL_DEVICE_TYPE_CPU) != 0 ? "cpu"
                                                          : "other";
  name_amd_board(device, info);
  // A CPU's speed depends on the machine around it, so its key names the site.
  const std::string prefix = slug(info.name).starts_with("cpu-") ? "" : "cpu ";
  info.key = slug(info.type == "cpu" ? prefix + info.name + " " + site_name() : info.name);
  info.compute_units = std::max(1U, device.compute_units());
  info.max_work_group =
      std::min(device.max_work_group_size(),
               device.get_info<std::vector<std::size_t>>(CL_DEVICE_MAX_WORK_ITEM_SIZES).at(0));
  // Mesa 22.3 counts a kernel's local arrays twice.
  info.local_bytes = device.local_memory_size() / (is_llvmpipe(info) ? 2 : 1);
  info.global_bytes = device.global_memory_size();
  info.max_allocation_bytes = device.max_memory_alloc_size();
  info.cache_bytes = device.get_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
  info.fp64 = device.supports_extension("cl_khr_fp64");
  if (device.supports_extension("cl_nv_device_attribute_query")) {
    info.nvidia_architecture = 10 * device.get_info<cl_int>(nvidia_capability_major) +
                               device.get_info<cl_int>(nvidia_capability_minor);
    info.pci_bus = device.get_info<cl_int>(nvidia_pci_bus);
    info.pci_domain = optional_info<cl_int>(device, nvidia_pci_domain).value_or(0);
  } else if (device.supports_extension("cl_khr_pci_bus_info")) {
    // The domain, bus, device and function.
    if (const auto address = optional_info<std::array<cl_int, 4>>(device, khr_pci_bus_info)) {
      info.pci_domain = (*address)[0];
      info.pci_bus = (*address)[1];
    }
  }
  if (info.type != "cpu" && device.supports_extension("cl_khr_device_uuid")) {
    info.serial = serial_of(device);
  }
  info.integrated = optional_info<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY).value_or(0) != 0;
  info.atomics_standard = atomics_standard_of(device);
  info.sub_groups =
      !info.atomics_standard.empty() && (device.supports_extension("cl_khr_subgroups") ||
                                         device.supports_extension("cl_intel_subgroups"));
  info.id = device.id();
  return info;
}

std::vector<device_info> find_devices() {
  const auto platforms = platform_ids();
  std::vector<std::string> faults;
  std::vector<device_info> found;
  for (std::size_t p = 0; p < platforms.size(); ++p) {
    try {
      const compute::platform platform(platforms[p]);
      const auto devices = platform.devices();
      for (std::size_t d = 0; d < devices.size(); ++d) {
        found.push_back(describe_device(devices[d].id()));
        found.back().index = fmt::format("{}:{}", p, d);
      }
      if (devices.empty() && is_pocl(platform.name())) {
        if (const std::string fault = pocl_cache_fault(); !fault.empty()) {
          faults.push_back(fault);
        }
      }
    } catch (const compute::opencl_error& error) {
      faults.push_back(fmt::format("platform {} is passed over: {}", p, error.what()));
    }
  }
  // A machine whose only driver is broken must not pass for one that has none.
  if (found.empty() && !faults.empty()) {
    throw std::runtime_error("no OpenCL device works: " + join(faults, "; "));
  }
  for (const auto& fault : faults) {
    fmt::print(stderr, "warning: {}\n", fault);
  }
  return found;
}

}  // namespace clperf
