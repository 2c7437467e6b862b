#include "opencl/tuning.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "clperf/errors.hpp"
#include "opencl/devices.hpp"
#include "support/text.hpp"

namespace clperf {

std::vector<std::string> tuning_files(const device_info& device, kernel_path path) {
  const std::string type = path == kernel_path::cpu ? "cpu" : "gpu";
  if (path != best_path(device)) {
    return {type};
  }
  const std::string vendor = slug(device.vendor);
  // Tuning suits an architecture, so AMD's cards share theirs.
  const std::string& name = device.amd_architecture.empty() ? device.name : device.amd_architecture;
  return {slug(name), vendor.substr(0, vendor.find('-')) + "-" + type, type};
}

tuning_record load_tuning(const kernel_files& files, const std::vector<std::string>& names,
                          const std::string& entry) {
  for (const auto& name : names) {
    const std::string file = "tuning/" + name + ".json";
    const auto text = files.read(file);
    if (!text) {
      continue;
    }
    try {
      const auto document = nlohmann::json::parse(*text);
      if (document.at("schema") != 1) {
        throw usage_error(fmt::format("{} has schema {}; this build reads 1", file,
                                      document.at("schema").dump()));
      }
      if (!document.at("entries").contains(entry)) {
        continue;
      }
      tuning_record found{entry, file, {}, {}, {}};
      for (const auto& item : document.at("entries").at(entry).items()) {
        if (!item.value().is_number_unsigned()) {
          throw usage_error(fmt::format("{}: {} of {} is {}, not a whole number", file, item.key(),
                                        entry, item.value().dump()));
        }
        found.values[item.key()] = item.value().get<std::size_t>();
      }
      return found;
    } catch (const nlohmann::json::exception& error) {
      throw usage_error(fmt::format("{} is not a tuning file: {}", file, error.what()));
    }
  }
  return {entry, "default", {}, {}, {}};
}

}  // namespace clperf
