// Shows a program the name, type and limits of a card that is not there, since libraries choose
// their kernels by those. The vendor stays, because code for that would not build here.
// CLPERF_DISGUISE holds: units, warp, largest group, local bytes, constant bytes, and the name.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "driver.hpp"

namespace clperf::layer {
namespace {

struct card {
  cl_icd_dispatch real{};
  cl_uint units = 0;
  std::size_t warp = 0, largest_group = 0;
  cl_ulong local_bytes = 0, constant_bytes = 0;
  std::string name;
};

cl_int shown_device(cl_device_id device, cl_device_info what, std::size_t room, void* value,
                    std::size_t* size) {
  const card& shown = lasting<card>();
  const auto with = [&](auto given) { return answer(&given, sizeof(given), room, value, size); };
  switch (what) {
    case CL_DEVICE_NAME:
      return answer(shown.name.c_str(), shown.name.size() + 1, room, value, size);
    case CL_DEVICE_TYPE:
      return with(cl_device_type{CL_DEVICE_TYPE_GPU});
    case CL_DEVICE_MAX_COMPUTE_UNITS:
      return with(shown.units);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
      return with(shown.largest_group);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
      return with(std::array{shown.largest_group, shown.largest_group, shown.largest_group});
    case CL_DEVICE_LOCAL_MEM_SIZE:
      return with(shown.local_bytes);
    case CL_DEVICE_LOCAL_MEM_TYPE:
      return with(cl_device_local_mem_type{CL_LOCAL});
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE:
      return with(shown.constant_bytes);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
      return with(cl_bool{CL_FALSE});
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
      return with(cl_uint{1});
    default:
      return shown.real.clGetDeviceInfo(device, what, room, value, size);
  }
}

cl_int shown_kernel(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what,
                    std::size_t room, void* value, std::size_t* size) {
  const card& shown = lasting<card>();
  if (what != CL_KERNEL_WORK_GROUP_SIZE && what != CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE) {
    return shown.real.clGetKernelWorkGroupInfo(kernel, device, what, room, value, size);
  }
  const std::size_t items = what == CL_KERNEL_WORK_GROUP_SIZE ? shown.largest_group : shown.warp;
  return answer(&items, sizeof(items), room, value, size);
}

// Whoever asks for a GPU gets what there is. Whoever asks for a CPU still finds it.
cl_device_type real_type(cl_device_type asked) {
  return (asked & CL_DEVICE_TYPE_GPU) != 0 ? CL_DEVICE_TYPE_ALL : asked;
}

cl_int shown_devices(cl_platform_id platform, cl_device_type type, cl_uint room,
                     cl_device_id* found, cl_uint* count) {
  return lasting<card>().real.clGetDeviceIDs(platform, real_type(type), room, found, count);
}

cl_context shown_context(const cl_context_properties* properties, cl_device_type type,
                         auto... rest) {
  return lasting<card>().real.clCreateContextFromType(properties, real_type(type), rest...);
}

}  // namespace

void hook_disguise(cl_icd_dispatch& table) {
  const char* wanted = std::getenv("CLPERF_DISGUISE");
  if (wanted == nullptr) {
    return;
  }
  card& shown = lasting<card>();
  std::istringstream words(wanted);
  words >> shown.units >> shown.warp >> shown.largest_group >> shown.local_bytes >>
      shown.constant_bytes >> std::ws;
  std::getline(words, shown.name);
  shown.real = table;
  table.clGetDeviceInfo = shown_device;
  table.clGetKernelWorkGroupInfo = shown_kernel;
  table.clGetDeviceIDs = shown_devices;
  table.clCreateContextFromType = shown_context;
}

}  // namespace clperf::layer
