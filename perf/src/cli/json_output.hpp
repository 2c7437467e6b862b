// The JSON documents that an executable writes, each as one line. See docs/formats.md.
#pragma once

#include <string>
#include <vector>

#include "case/record.hpp"
#include "clperf/workload.hpp"

namespace clperf {

std::string result_json(const device_info& device, const record& result);
std::string workload_json(const workload& description);
/// `selected` is null if there is no device.
std::string devices_json(const std::vector<device_info>& devices, const device_info* selected);

}  // namespace clperf
