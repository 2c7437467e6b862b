#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace clperf {

struct device_info {
  std::string index;  ///< "platform:device"
  std::string key;    ///< Names the folder of baselines.
  std::string name;
  std::string vendor;
  std::string platform;
  std::string driver;
  std::string type;  ///< "gpu", "cpu" or "other"
  std::size_t compute_units = 0;
  std::size_t max_work_group = 0;
  std::uint64_t local_bytes = 0;
  std::uint64_t global_bytes = 0;
  std::uint64_t max_allocation_bytes = 0;
  std::uint64_t cache_bytes = 0;
  bool fp64 = false;
  int nvidia_architecture = 0;  ///< 90 for compute capability 9.0; 0 on other drivers.
  std::optional<int> pci_bus;
  void* id = nullptr;  ///< The `cl_device_id`.
  int pci_domain = 0;
  bool integrated = false;  ///< Whether it shares the host's memory.
  /// What AMD's driver calls the device, such as "gfx1100"; empty on other drivers.
  std::string amd_architecture{};
  /// The -cl-std whose atomics can order memory across the whole device; empty if there is none.
  std::string atomics_standard{};
  bool sub_groups = false;  ///< Whether kernels of that standard can use sub-groups.
  /// A short digest of a card's UUID; empty for a CPU, and if the driver does not tell.
  std::string serial{};
};

/// The family of kernels that suits a device.
enum class kernel_path {
  cpu,  ///< One work-item a group, each on a contiguous range.
  gpu,  ///< Coalesced access in portable OpenCL C 1.2.
  ptx,  ///< As `gpu`, with NVIDIA's warp instructions.
};

}  // namespace clperf
