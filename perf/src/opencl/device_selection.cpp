#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "clperf/errors.hpp"
#include "opencl/devices.hpp"
#include "support/text.hpp"

namespace clperf {
namespace {

using device_list = std::vector<const device_info*>;

template <typename Predicate>
device_list matching(const std::vector<device_info>& devices, const Predicate& accepts) {
  device_list found;
  for (const auto& device : devices) {
    if (accepts(device)) {
      found.push_back(&device);
    }
  }
  return found;
}

std::string describe(const device_list& devices) {
  std::vector<std::string> lines;
  for (const auto* device : devices) {
    lines.push_back(fmt::format("{} {} ({})", device->index, device->name, device->type));
  }
  return lines.empty() ? "none" : join(lines);
}

// Makers count compute units differently: an integrated GPU can have 96 beside a faster card's 28.
const device_info& largest(const device_list& devices) {
  return **std::max_element(devices.begin(), devices.end(), [](const auto* a, const auto* b) {
    return std::pair(a->type == "gpu" && !a->integrated, a->compute_units) <
           std::pair(b->type == "gpu" && !b->integrated, b->compute_units);
  });
}

}  // namespace

const device_info& select_device(const std::vector<device_info>& devices,
                                 const std::string& selector) {
  const std::string wanted = lower_case(trimmed(selector));
  const auto of_type = [&](const std::string& type) {
    return matching(devices, [&](const device_info& device) { return device.type == type; });
  };
  if (wanted.empty()) {
    for (const char* type : {"gpu", "cpu", "other"}) {
      if (const auto found = of_type(type); !found.empty()) {
        return largest(found);
      }
    }
    throw unsupported("no OpenCL device was found; install a driver such as pocl-opencl-icd");
  }

  const bool by_type = wanted == "gpu" || wanted == "cpu";
  const auto found = by_type ? of_type(wanted) : matching(devices, [&](const device_info& device) {
    return device.index == wanted || lower_case(device.amd_architecture) == wanted ||
           lower_case(device.name).find(wanted) != std::string::npos;
  });
  if (found.empty()) {
    const auto all = matching(devices, [](const device_info&) { return true; });
    throw usage_error(fmt::format("no device matches \"{}\"; found: {}", selector, describe(all)));
  }
  if (!by_type && std::any_of(found.begin(), found.end(),
                              [&](const auto* device) { return device->key != found[0]->key; })) {
    throw usage_error(fmt::format("\"{}\" matches several devices; choose one by its index: {}",
                                  selector, describe(found)));
  }
  return largest(found);
}

bool is_pocl(const std::string& platform) { return platform == "Portable Computing Language"; }

bool is_llvmpipe(const device_info& device) { return device.name.starts_with("llvmpipe"); }

kernel_path best_path(const device_info& device) {
  // Volta brought the memory model and the synchronising warp instructions that the PTX path uses.
  constexpr int volta = 70;
  // llvmpipe runs work-items in vector lanes, as a GPU does, and cuts a long loop short.
  if (device.type == "cpu" && !is_llvmpipe(device)) {
    return kernel_path::cpu;
  }
  return device.nvidia_architecture >= volta ? kernel_path::ptx : kernel_path::gpu;
}

bool orders_groups(const device_info& device) {
  return device.nvidia_architecture > 0 || !device.atomics_standard.empty();
}

std::size_t reduction_groups(const device_info& device, std::size_t work_group, std::size_t tiles,
                             std::size_t most) {
  constexpr std::size_t items_filling_a_unit = 1024;
  constexpr std::size_t tiles_each = 8;
  const std::size_t filling = device.compute_units * items_filling_a_unit / work_group;
  return std::clamp<std::size_t>(std::max(std::min(tiles, filling), tiles / tiles_each), 1, most);
}

std::string atomics_options(const device_info& device) {
  return device.nvidia_architecture > 0 || device.atomics_standard.empty()
             ? ""
             : " -DDEVICE_ATOMICS=1 -cl-std=" + device.atomics_standard;
}

std::string site_name() {
  if (const char* site = std::getenv("CLPERF_SITE"); site != nullptr && *site != '\0') {
    return site;
  }
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace clperf
