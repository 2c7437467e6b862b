#pragma once

#include <string>
#include <vector>

#include "clperf/device.hpp"

namespace clperf {

/// All but the device's index.
device_info describe_device(void* id);

/// Every device of every platform. A platform that fails or has no devices is passed over.
std::vector<device_info> find_devices();

/// `selector` is "gpu", "cpu", "P:D", part of a name, or empty for the default. Throws
/// `usage_error` if it matches no device or several kinds, and `unsupported` if it is empty and
/// there is no device at all.
const device_info& select_device(const std::vector<device_info>& devices,
                                 const std::string& selector);

/// Whether this is the name of PoCL's platform.
bool is_pocl(const std::string& platform);

/// Mesa's emulation of a GPU on the processor.
bool is_llvmpipe(const device_info& device);

/// The fastest path that the device can run.
kernel_path best_path(const device_info& device);

/// Whether work-groups can order their accesses to memory for one another, within a launch.
bool orders_groups(const device_info& device);

/// How many groups share a reduction's tiles. The last group reads every other's result, so beyond
/// the number that fills a GPU, each takes several tiles.
std::size_t reduction_groups(const device_info& device, std::size_t work_group, std::size_t tiles,
                             std::size_t most);

/// The build options for a program that includes kernels/between_groups.cl.
std::string atomics_options(const device_info& device);

/// CLPERF_SITE, else the host name.
std::string site_name();

}  // namespace clperf
