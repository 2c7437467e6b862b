#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "case/record.hpp"
#include "clperf/device.hpp"
#include "opencl/kernel_files.hpp"

namespace clperf {

/// The names of the files in tuning/ for a device, most specific first: device, vendor, type.
/// A path that is not the device's best has only its type's file.
std::vector<std::string> tuning_files(const device_info& device, kernel_path path);

/// `entry` from the first of `names` that has it. Throws `usage_error` for a malformed file.
tuning_record load_tuning(const kernel_files& files, const std::vector<std::string>& names,
                          const std::string& entry);

}  // namespace clperf
