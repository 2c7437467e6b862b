// With CLPERF_ONLY_DEVICE=POSITION:NAME, the program sees no other device, and no other platform.
#include "devices.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "commands.hpp"

namespace clperf::layer {
namespace {

template <typename Handle>
std::vector<Handle> listed(auto query, auto... subject) {
  cl_uint count = 0;
  query(subject..., 0, nullptr, &count);
  std::vector<Handle> handles(count);
  query(subject..., count, handles.data(), nullptr);
  return handles;
}

std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  return listed<cl_device_id>(driver.clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL);
}

cl_platform_id platform_of(cl_device_id device) {
  return info<cl_platform_id>(driver.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
}

struct choice {
  std::size_t position = 0;
  std::string name;
};

// A program may bring a loader of its own, which can list the platforms in another order.
cl_device_id only_device() {
  static auto* const only = []() -> cl_device_id {
    const choice& wanted = lasting<choice>();
    for (cl_platform_id platform : listed<cl_platform_id>(driver.clGetPlatformIDs)) {
      const auto devices = devices_of(platform);
      if (wanted.position < devices.size() &&
          text_info(driver.clGetDeviceInfo, devices[wanted.position], CL_DEVICE_NAME)
                  .find(wanted.name) != std::string::npos) {
        return devices[wanted.position];
      }
    }
    return nullptr;
  }();
  return only;
}

bool is_of_type(cl_device_type type) {
  const auto own = info<cl_device_type>(driver.clGetDeviceInfo, only_device(), CL_DEVICE_TYPE);
  return only_device() != nullptr && (type & (own | CL_DEVICE_TYPE_DEFAULT)) != 0;
}

// A null handle makes the list empty.
template <typename Handle>
cl_int list_of_one(Handle only, cl_uint room, Handle* handles, cl_uint* count) {
  std::fill_n(count, count != nullptr ? 1 : 0, only != nullptr ? 1 : 0);
  std::fill_n(handles, handles != nullptr && only != nullptr && room > 0 ? 1 : 0, only);
  return only != nullptr ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

cl_int platforms(cl_uint room, cl_platform_id* handles, cl_uint* count) {
  const counted_call call(setups);
  return list_of_one(platform_of(only_device()), room, handles, count);
}

cl_int devices(cl_platform_id /*platform*/, cl_device_type type, cl_uint room,
               cl_device_id* handles, cl_uint* count) {
  const counted_call call(setups);
  return list_of_one(is_of_type(type) ? only_device() : nullptr, room, handles, count);
}

cl_context context_of_type(const cl_context_properties* properties, cl_device_type type,
                           void (*notify)(const char*, const void*, std::size_t, void*), void* data,
                           cl_int* status) {
  const counted_call call(setups);
  if (!is_of_type(type)) {
    std::fill_n(status, status != nullptr ? 1 : 0, CL_DEVICE_NOT_FOUND);
    return nullptr;
  }
  cl_device_id device = only_device();
  return driver.clCreateContext(properties, 1, &device, notify, data, status);
}

}  // namespace

std::size_t position_of(cl_device_id device) {
  while (auto* parent =
             info<cl_device_id>(driver.clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE)) {
    device = parent;
  }
  const auto all = devices_of(platform_of(device));
  return std::ranges::find(all, device) - all.begin();
}

void hook_devices(cl_icd_dispatch& table) {
  const char* wanted = std::getenv("CLPERF_ONLY_DEVICE");
  const char* colon = wanted != nullptr ? std::strchr(wanted, ':') : nullptr;
  if (colon != nullptr) {
    lasting<choice>() = {std::strtoull(wanted, nullptr, 10), colon + 1};
    table.clGetPlatformIDs = platforms;
    table.clGetDeviceIDs = devices;
    table.clCreateContextFromType = context_of_type;
  }
}

}  // namespace clperf::layer
