#include "arguments.hpp"

#include <fmt/core.h>

#include "clperf/opencl.hpp"

namespace clperf {
namespace {

// OpenCL has no sub-buffers of sub-buffers, and a buffer between guard zones is one already.
cl_mem part_of(cl_mem buffer, cl_buffer_region region, cl_int& status) {
  cl_mem whole = nullptr;
  std::size_t offset = 0;
  clGetMemObjectInfo(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem),
                     static_cast<void*>(&whole), nullptr);
  clGetMemObjectInfo(buffer, CL_MEM_OFFSET, sizeof(offset), &offset, nullptr);
  region.origin += offset;
  return clCreateSubBuffer(whole != nullptr ? whole : buffer, CL_MEM_READ_WRITE,
                           CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
}

}  // namespace

void* argument_setter::object_for(const planned_argument& given) {
  cl_int status = CL_SUCCESS;
  if (given.kind == "sampler") {
    owned_.emplace_back(clCreateSampler(context_of(state_), given.value.at(0), given.value.at(1),
                                        given.value.at(2), &status),
                        clReleaseSampler);
  } else if (given.bytes > 0) {
    owned_.emplace_back(
        part_of(mem_of(buffers_.at(given.buffer)), {given.start, given.bytes}, status),
        clReleaseMemObject);
  } else {
    return given.buffer.empty() ? nullptr : buffers_.at(given.buffer).handle();
  }
  if (status == CL_MISALIGNED_SUB_BUFFER_OFFSET) {
    throw unsupported(fmt::format("this device cannot start {} at byte {} of {}", given.name,
                                  given.start, given.buffer));
  }
  if (status != CL_SUCCESS) {
    throw std::runtime_error(fmt::format("the driver does not make it (OpenCL error {})", status));
  }
  return owned_.back().get();
}

void argument_setter::set_all(const kernel& built, const planned_step& step) {
  for (unsigned i = 0; i < step.arguments.size(); ++i) {
    const planned_argument& given = step.arguments[i];
    try {
      if (given.kind == "local") {
        built.untyped().set_argument(i, nullptr, given.bytes);
      } else if (given.kind == "scalar") {
        const std::vector<std::uint8_t> bytes(given.value.begin(), given.value.end());
        built.untyped().set_argument(i, bytes.data(), bytes.size());
      } else {
        const void* handle = object_for(given);
        built.untyped().set_argument(i, static_cast<const void*>(&handle), sizeof(handle));
      }
    } catch (const unsupported&) {
      throw;
    } catch (const std::runtime_error& error) {
      throw usage_error(fmt::format(R"(argument "{}" is {} = "{}", and {})", given.name, given.kind,
                                    given.type, error.what()));
    }
  }
}

}  // namespace clperf
