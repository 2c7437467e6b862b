#include "launch.hpp"

#include <fcntl.h>
#include <llvm/ADT/StringExtras.h>
#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

#include "oclgrind.hpp"

namespace clperf::warps {
namespace {

void* map_privately(const arguments::buffer& each) {
  const int file = open(each.file.c_str(), O_RDONLY | O_CLOEXEC);
  const int flags = MAP_PRIVATE | (each.data != nullptr ? MAP_FIXED : 0);
  void* data = mmap(each.data, each.bytes, PROT_READ | PROT_WRITE, flags, file, 0);
  close(file);
  if (data == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    throw std::runtime_error("cannot map " + each.file);
  }
  return data;
}

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};  // NOLINT(bugprone-sizeof-expression)
}

std::size_t whole(const llvm::json::Value& value) { return *value.getAsInteger(); }

oclgrind::Image* image_at(std::size_t address, const llvm::json::Object& argument) {
  auto* image = new oclgrind::Image{address, {}, {}};
  const llvm::json::Array& region = *argument.getArray("region");
  image->format.image_channel_order = whole(*argument.get("channel_order"));
  image->format.image_channel_data_type = whole(*argument.get("channel_type"));
  cl_image_desc& shape = image->desc;
  shape.image_type = whole(*argument.get("memory_type"));
  const bool has_rows = shape.image_type != CL_MEM_OBJECT_IMAGE1D_ARRAY;
  shape.image_width = whole(region[0]);
  shape.image_height = has_rows ? whole(region[1]) : 1;
  shape.image_depth = shape.image_type == CL_MEM_OBJECT_IMAGE3D ? whole(region[2]) : 1;
  shape.image_array_size = whole(region[has_rows ? 2 : 1]);
  return image;
}

// As a kernel writes one, from the three values that the host gave.
std::uint32_t sampler_of(const llvm::json::Array& settings) {
  const std::size_t addressing = 2 * (whole(settings[1]) - CL_ADDRESS_NONE);
  const bool is_linear = whole(settings[2]) == CL_FILTER_LINEAR;
  return whole(settings[0]) | addressing | (is_linear ? CLK_FILTER_LINEAR : CLK_FILTER_NEAREST);
}

}  // namespace

std::size_t arguments::address_of(oclgrind::Memory& memory, const llvm::json::Object& argument,
                                  const std::string& name) {
  const std::string file = argument.getString("file")->str();
  if (addresses_.count(file) == 0) {
    buffer made{name, file, whole(*argument.get("memory_bytes"))};
    made.data = map_privately(made);
    addresses_[file] = memory.createHostBuffer(made.bytes, made.data, CL_MEM_USE_HOST_PTR);
    buffers[memory.extractBuffer(addresses_[file])] = made;
  }
  return addresses_[file];
}

arguments::arguments(const oclgrind::Context& context, oclgrind::Kernel& kernel,
                     const llvm::json::Array& saved) {
  if (saved.size() != kernel.getNumArguments()) {
    throw std::runtime_error("it has other arguments when it is built for the card");
  }
  for (unsigned index = 0; index < saved.size(); ++index) {
    const llvm::json::Object& argument = *saved[index].getAsObject();
    std::string value = llvm::fromHex(*argument.getString("value"));
    if (kernel.getArgumentAddressQualifier(index) == CL_KERNEL_ARG_ADDRESS_LOCAL) {
      kernel.setArgument(index, {static_cast<unsigned>(whole(*argument.get("bytes"))), 1, nullptr});
      continue;
    }
    if (argument.get("file") != nullptr) {
      const std::size_t address =
          address_of(*context.getGlobalMemory(), argument, kernel.getArgumentName(index).str());
      value = argument.get("region") ? bytes_of(image_at(address, argument)) : bytes_of(address);
    } else if (const llvm::json::Array* settings = argument.getArray("sampler")) {
      value = bytes_of(sampler_of(*settings));
    }
    value.resize(value.empty() ? sizeof(std::size_t) : value.size());
    auto* data = reinterpret_cast<unsigned char*>(value.data());
    kernel.setArgument(index, {static_cast<unsigned>(value.size()), 1, data});
  }
}

void arguments::restore() const {
  for (const auto& [number, each] : buffers) {
    map_privately(each);
  }
}

}  // namespace clperf::warps
